// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the files under test have this syntax.
// The expected values are those of OmegaConf 2.3's to_container(resolve=True, throw_on_missing=True).
import { describe, expect, test } from 'vitest';
import { paramsJson } from '../../../src/model/params.ts';
import { taskCount } from '../../../src/model/sweep.ts';
import { makeProject, refusal } from './project.ts';

const resolve = (yaml, request = {}, files = {}) =>
  makeProject({ 'p.yaml': yaml, ...files }).adHoc({ params: ['p.yaml'], ...request });
const jsonOf = (...given: Parameters<typeof resolve>) => paramsJson(resolve(...given).spec);

test.each([
  ['yes, No, on, OFF, y, n, tRue', 'true,false,true,false,"y","n","tRue"'],
  ['null, Null, ~, None', 'null,null,null,"None"'],
  ['1e-4, 1E5, 1.e3, 1., +1.5, 00.5, 1_0.5, .5, .5e+3', '1e-4,1E5,1.0e3,1.0,1.5,0.5,10.5,0.5,0.5e+3'],
  ['-.5, .5e3, 1e, 1_e3, inf, nan, 2024-01-02', '"-.5",".5e3","1e","1_e3","inf","nan","2024-01-02"'],
  ['007, 010, 08, 0o17, 0x1F, 0b11, 1_000, +7', '7,8,"08","0o17",31,3,1000,7'],
  ['1:30, 1:00:00, 1:30.5, 0:30', '90,3600,90.5,"0:30"'],
  ['.inf, -.INF', '1e999,-1e999'],
  ['"no", !!str 1, !!float 1, !!int "7", !!bool yes', '"no","1",1.0,7,true'],
])('the scalars %s', (items, json) => expect(jsonOf(`a: [${items}]`)).toBe(`{"a":[${json}]}`));

test('a number in base 8 or 60 gets a note', () => {
  expect(resolve('a: 10\ntime: 1:00:00').notes).toEqual([
    expect.stringContaining('p.yaml:2: 1:00:00 is the number 3600'),
  ]);
});

describe('a reference', () => {
  const BASE = 'n: 3\nf: 1e-4\ng: 1e-5\nh: 2.50\nj: 1e3\nt: yes\nz: null\nk: d\nm: {d: 2, l: [1, {x: 5}]}\nr: ${m}\n';

  test.each([
    ['${n}', 3],
    ['${ n }', 3],
    ['${n}${n}', '33'],
    ['${f}_${g}_${h}_${j}_${t}_${z}', '0.0001_1e-05_2.5_1000.0_True_None'],
    ['${m}', { d: 2, l: [1, { x: 5 }] }],
    ['${m.l[0]}', 1],
    ['${m.l.1.x}', 5],
    ['${m.${k}}', 2],
    ['${r.d}', 2],
    ['${.n}', 3],
    ['\\${n}', '${n}'],
    ['\\\\${n}', '\\3'],
    ['$n ${n} $ {n} }', '$n 3 $ {n} }'],
    ['x???', 'x???'],
  ])('%s is %j', (text, value) => expect(JSON.parse(jsonOf(`${BASE}a: '${text}'`)).a).toEqual(value));

  test.each([
    ['${nope}', 'p.yaml:11: a refers to "nope", which is no parameter'],
    ['${..n}', 'which is no parameter'],
    ['${a}', 'a refers to itself'],
    ['${n', 'never closes'],
    ['${oc.env:HOME}', 'needs the resolver oc.env'],
    ['x${m.l}', 'a list or a table, into text'],
    ['???', 'p.yaml:11: a has no value (???). Give it one: --set a=VALUE'],
  ])('%s is refused, unless it is replaced', (text, message) => {
    expect(refusal(() => resolve(`${BASE}a: '${text}'`))).toContain(message);
    expect(JSON.parse(jsonOf(`${BASE}a: '${text}'`, { set: ['a=1'] })).a).toBe(1);
  });

  test('may be relative, also in a list', () => {
    expect(jsonOf('a: {b: 1, d: ["${..b}", "${.0}"]}')).toBe('{"a":{"b":1,"d":[1,1]}}');
  });

  test('sees later files and --set, whose own text is left alone', () => {
    const later = { 'q.yaml': 'a: ???\nr: {y: 3}' };
    const request = { params: ['p.yaml', 'q.yaml'], set: ['n=${a}'] };
    expect(jsonOf('a: 1\nm: {x: 1, y: 2}\nr: ${m}\nn: 0\no: ${n}', request, later)).toBe(
      '{"a":1,"m":{"x":1,"y":2},"r":{"x":1,"y":3},"n":"${a}","o":"${a}"}',
    );
  });

  test("sees each task's own values", () => {
    const yaml = 'lr: ???\nseed: 0\nname: lr${lr}\nout: {dir: "${name}/${seed}"}\nbase: 1\nfixed: ${base}';
    const { spec } = resolve(yaml, { sweep: ['lr=1e-5,0.1', 'seed=1,2'] });
    const tasks = Array.from({ length: taskCount(spec) }, (_, task) => JSON.parse(paramsJson(spec, task)));
    expect(tasks.map(({ out }) => out.dir)).toEqual(['lr1e-05/1', 'lr1e-05/2', 'lr0.1/1', 'lr0.1/2']);
    expect(tasks[3]).toEqual({ lr: 0.1, seed: 2, name: 'lr0.1', out: { dir: 'lr0.1/2' }, base: 1, fixed: 1 });
    expect(JSON.stringify([spec.params, spec.sweep])).not.toContain('u0000');
  });

  test('fills the gap in a file of points', () => {
    const { spec } = resolve('a: 1\nb: ${a}', { sweep: ['p.csv'] }, { 'p.csv': 'a,b\n2,3\n4,' });
    expect([paramsJson(spec, 0), paramsJson(spec, 1)]).toEqual(['{"a":2,"b":3}', '{"a":4,"b":4}']);
  });

  test.each([{ set: ['+r.d=1'] }, { sweep: ['+r.d=1,2'] }])('has no keys of its own to set: %j', (request) => {
    expect(refusal(() => resolve(BASE, request))).toContain('r is a reference');
  });

  test('cannot fill the memory', () => {
    const lines = Array.from({ length: 60 }, (_, at) => `a${at + 1}: \${a${at}}\${a${at}}`);
    expect(refusal(() => resolve(`a0: x\n${lines.join('\n')}`))).toContain('too much text');
  });
});

test.each([
  ['a: 1\na: 2', 'p.yaml:2: The key "a" is given twice'],
  ['a: !!python/tuple [1]', 'cannot have the tag !!python/tuple'],
  ['a: !!int x', 'cannot have the tag !!int'],
])('%j is refused', (yaml, message) => expect(refusal(() => resolve(yaml))).toContain(message));

test('50,000 keys are read, with aliases and references', () => {
  const lines = Array.from({ length: 50_000 }, (_, at) => `k${at}: ${['1', '*a', '${a}'][at % 3]}`);
  const values = Object.values(JSON.parse(jsonOf(`a: &a 1\n${lines.join('\n')}`)));
  expect([values.length, new Set(values)]).toEqual([50_001, new Set([1])]);
});
