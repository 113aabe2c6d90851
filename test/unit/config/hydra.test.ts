// The expected values, and the quoting, agree with the override parser of Hydra 1.3.
import { describe, expect, test } from 'vitest';
import { hydraText } from '../../../src/text/hydra.ts';
import { makeProject, refusal } from './project.ts';

const valuesOf = (text, hydra = false) =>
  makeProject()
    .adHoc({ sweep: [`k=${text}`], hydra })
    .spec.sweep?.axes[0]?.rows.join(' ');

test.each([
  ['range(1,4)', '1 2 3'],
  ['range(3)', '0 1 2'],
  ['range(0, 10, 3)', '0 3 6 9'],
  ['range(5,0,-2)', '5 3 1'],
  ['range(0,0.3,0.1)', '0.0 0.1 0.2'],
  ['range(0,1e1,5)', '0.0 5.0'],
  ['choice(a,1e-4)', '"a" 1e-4'],
  ['choice([1,2])', '[1,2]'],
  ['[a,b],[c],[]', '["a","b"] ["c"] []'],
  ['{a:[x,y]},{a:z}', '["x","y"] "z"'],
  [String.raw`'a,b','it\'s','a\\','a\b','1'`, String.raw`"a,b" "it's" "a\\" "a\\b" "1"`],
])('k=%s', (text, values) => expect(valuesOf(text)).toBe(values));

test("Python's spellings are numbers only for Hydra", () => {
  expect(valuesOf('1_000,+1,1.,-inf,NULL,007', true)).toBe('1000 1 1.0 -1e999 null "007"');
  expect(valuesOf("1_000,inf,ReLU(),it's,isn't")).toBe(`"1_000" "inf" "ReLU()" "it's" "isn't"`);
});

test.each([
  ['[1e-3,1e-4]', 'For a task each, write k=1e-3,1e-4'],
  ['range(4,1)', 'has no values'],
  ['range(1,4,0)', 'has no values'],
  ['range(a,b)', 'is not a range'],
  ['range(start=1,stop=3)', 'named'],
  ['range(1e30)', 'at most 100,000'],
  ['interval(0,1)', "Hydra's interval()"],
  ['glob(*)', "Hydra's glob()"],
  ['tag(log,range(1,3))', "Hydra's tag()"],
  ['choice(range(1,3),5)', "Hydra's range()"],
  ['beta(0,1)', 'a comma in parentheses'],
  ['(1,2),(3,4)', 'a comma in parentheses'],
  ['a\\,b', 'does not escape'],
])('k=%s is refused', (text, message) => expect(refusal(() => valuesOf(text))).toContain(message));

test.each([
  ['adam', 'adam'],
  ['', "''"],
  ['12', "'12'"],
  ['True', "'True'"],
  ['a,b=c d', "'a,b=c d'"],
  ["it's", String.raw`'it\'s'`],
  ["a\\b\\'\\", String.raw`'a\b\\\'\\'`],
  [[1, 'a b', { k: null }], "[1,'a b',{k:null}]"],
])('%j is written as %s', (value, text) => expect(hydraText(JSON.stringify(value))).toBe(text));

describe('--hydra', () => {
  const files = { 'pass.sh': '#!/bin/sh\npython fit.py "$@"', 'drop.sh': '#!/bin/sh\npython fit.py' };
  const commandOf = (request) => makeProject(files).resolve({ hydra: true, sweep: ['a=1,2'], ...request }).spec.command;

  test.each([
    [{ command: 'python fit.py' }, { line: 'python fit.py a={{a|hydra}}' }],
    [{ command: 'python fit.py {{overrides}} | tee log' }, { line: 'python fit.py a={{a|hydra}} | tee log' }],
    [{ command: ['fit', '{{overrides}}', '-c'] }, { argv: ['fit', 'a={{a|hydra}}', '-c'] }],
    [{ command: ['sh', '-c', 'fit'] }, { argv: ['sh', '-c', 'fit a={{a|hydra}}'] }],
    [{ command: ['fit', 'x/y={{a}}'], set: ['+b=1'] }, { argv: ['fit', 'x/y={{a}}', '+b={{b|hydra}}'] }],
    [{ script: 'pass.sh' }, { args: ['a={{a|hydra}}'] }],
  ])('places the arguments of %j', (request, command) => expect(commandOf(request)).toMatchObject(command));

  test.each([
    [{ command: 'python fit.py | tee log' }, 'Write {{overrides}} there'],
    [{ script: 'drop.sh' }, 'does not pass its arguments on'],
  ])('refuses %j', (request, message) => expect(refusal(() => commandOf(request))).toContain(message));
});

describe('a key that the command does not use', () => {
  const files = { 'fit.py': '', 'pkg/reads.py': 'os.environ["SORTIE_PARAMS"]', 'p.csv': 'label,a\nx,1\ny,2' };
  const resolve = (command, request = {}) =>
    makeProject(files).resolve({ command, sweep: ['m.a=1,2', 'b=1,2'], ...request });

  test.each([
    ['python fit.py', 'm.a, b'],
    ['python fit.py {{b}}', 'm.a'],
    ['python fit.py {{b}} # {{m.a}}', 'm.a'],
  ])('puts %s in doubt', (command, keys) => {
    const { notes, doubt } = resolve(command);
    expect(doubt).toContain(
      `does not use ${keys}. Unless the program reads $SORTIE_PARAMS, tasks with different labels`,
    );
    expect(notes).toEqual([doubt]);
  });

  test.each([{ sweep: ['p.csv'] }, { sweep: ['a=1,2'], set: ['label=x'] }])(
    'is only noted if the tasks still differ: %j',
    (request) => {
      expect(resolve('fit {{a}}', request)).toMatchObject({
        doubt: undefined,
        notes: [expect.stringContaining('does not use label')],
      });
    },
  );

  test.each(['fit {{m}} {{b}}', 'python pkg/reads.py', 'python -m pkg.reads', 'fit "$SORTIE_PARAMS"'])(
    'is not found in %s',
    (command) => {
      expect(resolve(command)).toMatchObject({ doubt: undefined, notes: [] });
    },
  );
});

describe('a key with 100,000 parts', () => {
  const key = `${'a.'.repeat(100_000)}a`;
  const files = { 'p.toml': `${key} = 1`, 'p.csv': `${key}\n1`, 'p.jsonl': `{"${key}": 1}` };

  test.each([
    ['--set', { set: [`${key}=1`] }],
    ['--sweep', { sweep: [`${key}=1,2`] }],
    ['TOML', { params: ['p.toml'] }],
    ['CSV', { sweep: ['p.csv'] }],
    ['JSON Lines', { sweep: ['p.jsonl'] }],
  ])('is refused in %s', (_, request) => {
    expect(refusal(() => makeProject(files).adHoc(request))).toMatch(/^.{0,200}more than 100 (dotted parts|deep)/);
  });
});
