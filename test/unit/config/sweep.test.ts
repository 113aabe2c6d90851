import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseRange } from '../../../src/config/params/range.ts';
import { isKind } from '../../../src/errors.ts';
import { paramsJson } from '../../../src/model/params.ts';
import { taskCount } from '../../../src/model/sweep.ts';
import { isJsonNumber } from '../../../src/text/exact-json.ts';
import { makeProject, refusal, SAVED_AS } from './project.ts';

function pointsOf(request, files = {}) {
  const { spec } = makeProject(files).adHoc(request);
  return Array.from({ length: taskCount(spec) }, (_, task) => paramsJson(spec, task));
}

function valuesOf(text) {
  const range = parseRange(text);
  return Array.from({ length: range.count }, (_, index) => range.at(index));
}

test.each([
  ['a, 007,1e-4,1.0', '"a" "007" 1e-4 1.0'],
  ['[1,2],"a,b","",../x', '[1,2] "a,b" "" "../x"'],
  ['1..3,10', '1 2 3 10'],
  ['1..-1', '1 0 -1'],
  ['0..0.45:0.1', '0.0 0.1 0.2 0.3 0.4'],
  ['1e-3..3e-3:1e-3', '0.001 0.002 0.003'],
  ['08..10', '"08" "09" "10"'],
  ['18446744073709551614..18446744073709551615', '18446744073709551614 18446744073709551615'],
  ['1e-5..1e-2:log4', '0.00001 0.0001 0.001 0.01'],
  ['1..10:log3', '1 3.16228 10'],
  ['262144..4194304:log5', '262144 524288 1048576 2097152 4194304'],
])('k=%s', (text, values) => {
  expect(pointsOf({ sweep: [`k=${text}`] })).toEqual(values.split(' ').map((value) => `{"k":${value}}`));
});

test.each([
  [['k=1,,2'], 'empty value'],
  [['k=1-5'], 'not a range'],
  [['k=1...5'], 'not a range'],
  [['k=0..0.5'], 'no step'],
  [['k=0..5:0'], 'never gets'],
  [['k=0..1:log3'], 'above zero'],
  [['k=[1,2'], 'never closes'],
  [['k'], 'neither KEY=VALUES nor a file'],
  [['k=1..1e30'], 'at most 100,000'],
  [['a=1..99999', 'b=1..99999', 'c=1..99999'], 'This grid has 999,970,000,299,999 points'],
  [['k=1,2', 'k=3'], 'k is swept twice'],
  [['k.a=1,2', 'k=3'], 'k is swept twice, as k.a is'],
])('%j is refused', (sweep, message) => {
  expect(refusal(() => pointsOf({ sweep }))).toContain(message);
});

test('a sweep is not interactive, and does not share a key with --set', () => {
  expect(refusal(() => pointsOf({ sweep: ['k=1'], interactive: true }))).toContain('A sweep cannot be interactive');
  expect(refusal(() => pointsOf({ sweep: ['k=1'], set: ['k=2'] }))).toContain('both swept and given by --set');
});

describe('ranges', () => {
  const options = { seed: 7, numRuns: 500 };

  test('with a step are exact, and stop at their end', () => {
    const property = fc.property(
      fc.integer({ min: -9999, max: 9999 }),
      fc.integer({ min: 1, max: 999 }),
      fc.integer({ min: -30, max: 30 }),
      fc.integer({ min: 0, max: 6 }),
      (first, step, steps, places) => {
        const written = (units) => `${units}e-${places}`;
        const last = first + steps * step + Math.sign(steps) * (step - 1);
        const values = valuesOf(`${written(first)}..${written(last)}:${written(step)}`);
        const expected = Array.from({ length: Math.abs(steps) + 1 }, (_, at) => first + Math.sign(steps) * at * step);
        expect(values.map(Number)).toEqual(expected.map((units) => Number(written(units))));
        for (const value of values) expect(value).toMatch(places ? /^-?\d+\.(0|\d{0,5}[1-9])$/ : /^-?\d+$/);
      },
    );
    fc.assert(property, options);
  });

  test('on a log scale rise from end to end', () => {
    const property = fc.property(fc.integer({ min: -12, max: 6 }), fc.nat(8), fc.nat(300), (power, span, more) => {
      const [first, last] = [`3e${power}`, `7e${power + span}`];
      const values = valuesOf(`${first}..${last}:log${more + 2}`).map(Number);
      expect([values.length, values[0], values.at(-1)]).toEqual([more + 2, Number(first), Number(last)]);
      expect(values.slice(1).every((value, at) => value > values[at])).toBe(true);
    });
    fc.assert(property, options);
  });

  test('of any spelling are refused, or give JSON', () => {
    const number = fc
      .array(fc.constantFrom(...'0019.-e'), { minLength: 1, maxLength: 4 })
      .map((marks) => marks.join(''));
    const property = fc.property(
      number,
      number,
      fc.constantFrom('', ':', ':log'),
      number,
      (first, last, mark, step) => {
        let values: string[] = [];
        try {
          const range = parseRange(`${first}..${last}${mark && mark + step}`);
          if (range && range.count < 1e5) values = [range.at(0), range.at(range.count >> 1), range.at(range.count - 1)];
        } catch (error) {
          if (!isKind(error, 'usage')) throw error;
        }
        expect(values.filter((value) => !isJsonNumber(value) && !/^"\d+"$/.test(value))).toEqual([]);
      },
    );
    fc.assert(property, { ...options, numRuns: 20_000 });
  });
});

describe('in a job table', () => {
  const files = {
    'sortie.toml': `[defaults]\nmax_parallel = 3
      [jobs.a]\nparams = { lr = 1, opt = { name = "sgd", beta = 0.9 } }\ntask_folder = "node"
      sweep = { lr = [1e-4, 1.0], "+seed" = "1..2", opt = [{ name = "adam" }] }`,
  };
  const point = (lr, seed) => `{"lr":${lr},"opt":{"name":"adam","beta":0.9},"seed":${seed}}`;

  test('the last key changes fastest', () => {
    expect(pointsOf({ job: 'a' }, files)).toEqual([
      point('1e-4', 1),
      point('1e-4', 2),
      point('1.0', 1),
      point('1.0', 2),
    ]);
    expect(makeProject(files).adHoc({ job: 'a' }).spec.sweep).toMatchObject({ maxParallel: 3, taskFolder: 'node' });
  });

  test('flags replace and pin its keys', () => {
    expect(pointsOf({ job: 'a', sweep: ['seed=8,9'], set: ['lr=5'] }, files)).toEqual([point(5, 8), point(5, 9)]);
    expect(pointsOf({ job: 'a', set: ['seed=7', 'lr=5'] }, files)).toEqual([point(5, 7)]);
  });
});

describe('files of points', () => {
  const POINTS = ['{"id":"007","lr":0.5,"m":{"on":true}}', '{"id":"a b","lr":1e-4,"m":{"on":false}}'];
  const CLEAN = 'id,lr,m.on\n007,0.5,true\na b,1e-4,false\n';
  const read = (name, text) => pointsOf({ sweep: [name] }, { [name]: text });

  test.each(Object.entries(SAVED_AS))('may be saved as %s', (_, save) => {
    expect(read('p.csv', save(CLEAN))).toEqual(POINTS);
    expect(read('p.jsonl', save(POINTS.join('\n\n')))).toEqual(POINTS);
  });

  test.each([
    CLEAN.replaceAll(',', '\t'),
    `sep=|\n${CLEAN.replaceAll(',', '|')}`,
    'id;lr;m.on\n="007";0,5;TRUE\n;;\na b;1e-4;FALSE',
    '# tried on Monday\n,,,\n, id , lr ,m.on,\n\n, "007" ,\u00a0.5,true,,\n,"a b",1e-4,false\n,,,\n',
    `[${POINTS.join(',\n')}]`,
  ])('may be written as %j', (text) => {
    expect(read('p.txt', text)).toEqual(POINTS);
  });

  // The files are those of pandas 3.1's to_csv.
  describe('from pandas', () => {
    const FRAME = [
      '{"lr":1e-05,"amp":true,"bs":32,"opt":"adam w","clip":1e999,"l":[64,64]}',
      '{"lr":0.1,"amp":false,"bs":null,"opt":null,"clip":1.0,"l":[8]}',
    ];

    test.each([
      ',lr,amp,bs,opt,clip,l\n0,1e-05,True,32.0,adam w,inf,"[64, 64]"\n1,0.1,False,,,1.0,[8]\n',
      'lr,amp,bs,opt,clip,l\n1e-05,True,32.0,adam w,inf,"[64, 64]"\n0.1,False,NaN,NaN,1.0,[8]\n',
      ',Unnamed: 0,lr,amp,bs,opt,clip,l\n0,0,1e-05,True,32.0,adam w,inf,"[64, 64]"\n1,1,0.1,False,,,1.0,[8]\n',
      ';lr;amp;bs;opt;clip;l\na;1e-05;True;32,0;adam w;inf;[64, 64]\nb;0,1;False;;;1,0;[8]\n',
      ',,lr,amp,bs,opt,clip,l\n0,0,1e-05,True,32.0,adam w,inf,"[64, 64]"\n0,1,0.1,False,,,1.0,[8]\n',
    ])('%j', (text) => expect(read('p.csv', text)).toEqual(FRAME));

    test('a gap in the only column is a point', () => {
      expect(read('p.csv', 'bs\n32.0\n""\n\n \n')).toEqual(['{"bs":32}', '{"bs":null}']);
    });

    test("whole floats stay floats if the column has no gap, or the job's own value is a float", () => {
      const files = { 'base.toml': 'a = 0.5\nb = 1\nc = 1', 'p.csv': 'a,b,c\n1.0,2.0,3.0\n,,4.0' };
      expect(pointsOf({ params: ['base.toml'], sweep: ['p.csv'] }, files)).toEqual([
        '{"a":1.0,"b":2,"c":3.0}',
        '{"a":0.5,"b":1,"c":4.0}',
      ]);
    });

    test("None is null and not the job's own value, and sortie says so", () => {
      const { spec, notes } = makeProject({ 'base.toml': 'a = "cosine"', 'p.csv': ',a\nx,None' }).resolve({
        params: ['base.toml'],
        sweep: ['p.csv'],
        command: 'x {{a}}',
      });
      expect(paramsJson(spec, 0)).toBe('{"a":null}');
      expect(notes).toEqual([expect.stringContaining("pandas' index"), expect.stringContaining(':2: a is null')]);
    });

    test('a gap with no value behind it cannot fill a placeholder', () => {
      const request = { sweep: ['p.csv'], command: 'x {{b}}' };
      expect(refusal(() => pointsOf(request, { 'p.csv': 'a,b\n1,2\n\n1,' }))).toContain(
        'p.csv:4: This row has no value for b',
      );
    });
  });

  test('say what they had to guess', () => {
    const { notes } = makeProject({ 'p.csv': 'a;b\n1;0,5\n2;1\nauto;1,5' }).adHoc({
      sweep: ['p.csv'],
      command: 'x {{a}} {{b}}',
    });
    expect(notes).toEqual([expect.stringContaining('0,5 is 0.5'), expect.stringContaining(':4: a is the text "auto"')]);
  });

  test("leave a gap to the job's own value, and add keys only with +", () => {
    const files = { 'base.toml': 'a = 1.0', 'p.csv': 'a,b\n,2\n3,4' };
    expect(pointsOf({ params: ['base.toml'], sweep: ['+p.csv'] }, files)).toEqual(['{"a":1.0,"b":2}', '{"a":3,"b":4}']);
    expect(refusal(() => pointsOf({ params: ['base.toml'], sweep: ['p.csv'] }, files))).toContain('no parameter b');
  });

  test.each([
    ['p.csv', 'a,b\n', 'has no points'],
    ['p.csv', 'My runs\na,b\n1,2', 'p.csv:1: "My runs" cannot name a parameter'],
    ['p.csv', 'lr\n0,5', 'p.csv:2: Column 2 has a value, and no name'],
    ['p.csv', 'a,b,c\nx,1,true\ny,2,true\nTotal,3,', 'p.csv:4: This row gives totals'],
    ['p.csv', 'a,b,c\n,-,(s)\nx,1,2', 'p.csv:2: This row gives units'],
    ['p.csv', 'a,a\n1,2', 'Two columns are named a'],
    ['p.csv', 'sep=,\na,b\n1,2\nTotal', 'p.csv:4: This row has 1 of'],
    ['p.csv', 'a,b\n1,2\na,b', 'repeats the header'],
    ['p.csv', 'a;b\n1,000;2', 'p.csv:2: a: "1,000" has a comma'],
    ['p.csv', 'a;b\n0,5;0.5', 'p.csv:2: a: "0,5" has a comma'],
    ['p.csv', 'seed\n1.84467E+19', 'has rounded'],
    ['p.csv', 'a,b\n"1,2', 'not valid CSV'],
    ['p.csv', `a\n${'1\n'.repeat(100_001)}`, 'at most 100,000'],
    ['p.jsonl', '{"a": 1}\n{"b": 2}', 'p.jsonl:1: This point has no value for b'],
    ['p.jsonl', '{"a.b": 1, "a": {"b": 2}}', 'p.jsonl:1: This point gives a.b two values'],
    ['p.jsonl', '{"a": 1}\n{"a": 2,,}', 'p.jsonl:2: This is not valid JSON'],
    ['p.jsonl', '{"a": 1}\n3', 'p.jsonl:2: This point is not an object'],
    ['p.xlsx', 'PK', 'Save the points as "CSV UTF-8"'],
  ])('a bad %s is refused (%#)', (name, text, message) => {
    expect(refusal(() => read(name, text))).toContain(message);
  });
});
