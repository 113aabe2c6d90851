import { describe, expect, test } from 'vitest';
import { makeProject, refusal, SAVED_AS } from './project.ts';

const JOB = `[jobs.a]\nrun = "train {{extra}}"\nparams = { lr = 3e-4, extra = 0, model = { depth = 2, Drop-Rate = 0.10 } }\n`;
const jsonOf = (files, request, env = {}) => makeProject(files, { env }).adHoc(request).spec.params?.json;

test('later sources win, tables merge, and the changes are listed', () => {
  const files = {
    'sortie.toml': `[jobs.a]\nparams = ["base.json", { b = 1 }]\non_cluster.local.params.t.c = 2`,
    'base.json': '{"a": 0, "b": 0, "t": {"c": 0, "d": 0, "e": 0, "f": 0}}',
    'one.yaml': 't: {d: 3, e: 3, f: 3}',
  };
  const env = {
    SORTIE_PARAM_T__E: '4',
    SORTIE_PARAM_T__F: '4',
    SORTIE_PARAM_A: '',
    SORTIE_PARAMS: '/p',
    SORTIE_FROM: '/f',
  };
  const { spec } = makeProject(files, { env }).adHoc({ job: 'a', params: ['one.yaml'], set: ['t.f=5', '+g=x'] });
  expect(spec.from).toBeUndefined();
  expect(spec.params).toEqual({
    json: '{"a":0,"b":1,"t":{"c":2,"d":3,"e":4,"f":5},"g":"x"}',
    changed: [
      { key: 't.d', from: '0', to: '3' },
      { key: 't.e', from: '0', to: '4' },
      { key: 't.f', from: '0', to: '5' },
      { key: 'g', to: '"x"' },
    ],
  });
});

describe.each(Object.entries(SAVED_AS))('saved as %s', (_, save) => {
  test.each([
    ['p.toml', 'id = "007"\nlr = 1e-4\nseed = 18446744073709551615\n[[l]]\nw = 1.0\n[[l]]\nw = 2.50\n'],
    ['p.yml', 'id: "007"\nlr: 1e-4\nseed: 18446744073709551615\nl:\n- w: 1.0\n- w: 2.50\n'],
    ['p.json', '{"id": "007", "lr": 1e-4,\n"seed": 18446744073709551615, "l": [{"w": 1.0}, {"w": 2.50}]}\n'],
  ])('%s keeps its numbers, with or without its extension', (name, text) => {
    for (const file of [name, 'piped']) {
      expect(jsonOf({ [file]: save(text) }, { params: [file] })).toBe(
        '{"id":"007","lr":1e-4,"seed":18446744073709551615,"l":[{"w":1.0},{"w":2.50}]}',
      );
    }
  });
});

test.each([
  ['p.toml', 'a = [1_000, +1.5, 0xff, inf, 2024-01-02]', '{"a":[1000,1.5,255,"inf","2024-01-02"]}'],
  ['p.yaml', 'a: [.5, 1., no, True, ~, "1", 2024-01-02]', '{"a":[0.5,1.0,false,true,null,"1","2024-01-02"]}'],
  ['p.yaml', 'a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}', '{"a":{"x":1,"y":2},"b":{"y":3,"x":1}}'],
  ['p.json', '{"__proto__": {"x": 1}, "a.txt": 2}', '{"__proto__":{"x":1},"a.txt":2}'],
  ['p.toml', '__proto__.x = 1\nconstructor = 2', '{"__proto__":{"x":1},"constructor":2}'],
  ['p.yaml', '__proto__: {x: 1}', '{"__proto__":{"x":1}}'],
])('%s holding %j', (name, text, json) => {
  expect(jsonOf({ [name]: text }, { params: [name] })).toBe(json);
});

test.each([
  ['p.json', '{"a": 1,\n"a": 2}', 'p.json:2: This is not valid JSON: the key "a" is given twice'],
  ['p.json', '{"a": 007}', 'p.json:1: This is not valid JSON: expected a comma, and found "07}"'],
  ['p.json', '[1]', 'holds a list'],
  ['p.json', '['.repeat(9999), 'nested more than'],
  ['p.yaml', 'a: 1\n b: 2', 'p.yaml:1: This is not valid YAML'],
  ['p.yaml', 'a: 1\n---\na: 2', 'p.yaml:2: A second document'],
  ['p.yaml', 'a: &a [*a]', 'nested too deep'],
  ['p.yaml', Buffer.from('a: 1\nb: caf\xe9', 'latin1'), 'p.yaml:2: This is not UTF-8'],
  ['p.toml', ' \n', 'is empty'],
  ['p.toml', `# ${'x'.repeat(2 ** 20)}`, 'larger than'],
])('a bad %s is refused (%#)', (name, text, message) => {
  expect(refusal(() => jsonOf({ [name]: text }, { params: [name] }))).toContain(message);
});

test('a value in a flag is JSON if it can be, and else text', () => {
  const set = ['a=007', 'b=1e-4', 'c=False', 'd="1"', 'e=[1.0, "x"]', 'f=[x]', 'g=', 'h=x=y', '__proto__.i=1'];
  expect(jsonOf({}, { set })).toBe(
    '{"a":"007","b":1e-4,"c":false,"d":"1","e":[1.0,"x"],"f":"[x]","g":"","h":"x=y","__proto__":{"i":1}}',
  );
});

test('a variable finds its key in any case, and a placeholder declares one', () => {
  const env = { SORTIE_PARAM_MODEL__DROP_RATE: '0.2' };
  expect(jsonOf({ 'sortie.toml': JOB }, { job: 'a', command: ['x', '{{new}}'], set: ['new=1'] }, env)).toBe(
    '{"lr":3e-4,"extra":0,"model":{"depth":2,"Drop-Rate":0.2},"new":1}',
  );
});

test.each([
  [{ set: ['model.dept=1'] }, 'Did you mean "model.depth"? To add it, write --set +model.dept=VALUE.'],
  [{ set: ['depth=1'] }, 'Did you mean "model.depth"?'],
  [{ set: ['model={"dpeth":1}'] }, 'no parameter model.dpeth'],
  [{ set: ['model=big'] }, 'model is a table'],
  [{ set: ['toString=1'] }, 'no parameter toString'],
  [{ set: ['lr'] }, '--set: "lr" is not KEY=VALUE'],
  [{ sweep: ['lrr=1,2'] }, '--sweep: The job has no parameter lrr. Did you mean "lr"?'],
  [{ command: 'x {{modle.depth}}' }, 'no parameter for {{modle.depth}}. Did you mean "model.depth"?'],
  [{ params: ['smal.toml'] }, 'it does not exist. Did you mean "small.toml"?'],
  [{ set: ['extra="\\u0000"'] }, 'NUL'],
])('%j is refused', (request, message) => {
  const { resolve } = makeProject({ 'sortie.toml': JOB, 'small.toml': 'lr = 1' });
  expect(refusal(() => resolve({ job: 'a', ...request }))).toContain(message);
});

describe('templates', () => {
  const header = '#!/bin/sh\n#SBATCH -J {{ name }} -t {{time}} --comment=for-{{name}} -N{{n}} -o {{name}}-%j.out\n';
  const set = ['name=a "b" --x #5%', 'time=1:00:00', 'n=2'];

  test('fill their directives as data', () => {
    const { spec } = makeProject({ 'job.sh': header }).resolve({ template: 'job.sh', set });
    expect(spec).toMatchObject({ name: 'a "b" --x #5%', timeSeconds: 3600 });
    expect(spec.command).toMatchObject({
      text: header,
      directives: ['--comment=for-a "b" --x #5%', '--nodes=2'],
      output: 'a "b" --x #5%%-%j.out',
    });
  });

  test.each([
    [{ set: set.slice(0, 2), sweep: ['n=1,2'] }, 'job.sh:2: n is swept, and {{n}} stands in an #SBATCH line'],
    [{ set: [...set, 'name=a\n#SBATCH -x'] }, 'job.sh:2: name holds a control character'],
    [{}, 'job.sh:2: The job has no parameter for {{name}}'],
    [{ script: 'job.sh' }, 'A template cannot go with a script'],
  ])('refuse %j', (request, message) => {
    const { resolve } = makeProject({ 'job.sh': header });
    expect(refusal(() => resolve({ template: 'job.sh', ...request }))).toContain(message);
  });
});
