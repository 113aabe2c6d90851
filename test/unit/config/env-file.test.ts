// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the files under test have this syntax.
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readEnvFile } from '../../../src/config/env-file.ts';
import { bytesFromText } from '../../../src/text/bytes.ts';
import { makeProject, refusal, SAVED_AS } from './project.ts';

const secretsOf = (content: string | Buffer) => makeProject({ e: content }).adHoc({ envFile: ['e'] }).secrets;

test.each([
  ['export  A = b c ', 'b c'],
  ['A=', ''],
  ['A= # nothing', ''],
  ['A=b # comment', 'b'],
  ['A=#b#c==', '#b#c=='],
  ["A=it's", "it's"],
  ['A=$HOME\\n', '$HOME\\n'],
  ["A=' $b # \\n' # comment", ' $b # \\n'],
  ['A=1\nA=2', '2'],
])('%j gives %j', (line, value) => expect(secretsOf(line)).toEqual({ A: value }));

// The values are those of python-dotenv 1.2's dotenv_values.
test.each([
  ['A=${ROOT}/out', '/data/out'],
  ['ROOT=own\nA="${ROOT}/out"', 'own/out'],
  ["A='${ROOT}'", '/data'],
  ['A=${LATER}\nLATER=1', ''],
  ['A=1\nA=${A}2', '12'],
  ['A=${UNSET:-a b}', 'a b'],
  ['A=${EMPTY:-d}', ''],
  ['ROOT\nA=${ROOT:-d}', ''],
  ['A=$ROOT ${ROOT:x} ${ROOT', '$ROOT ${ROOT:x} ${ROOT'],
  ['A=${UNSET:-$}{ROOT}', '${ROOT}'],
  ['A=${constructor}', ''],
  ['A="\\n\\t\\a\\"\\\'\\\\ \\$ \\d"', '\n\t\x07"\'\\ \\$ \\d'],
  ['A="b\\\nc"', 'b\\\nc'],
  ["A='it\\'s \\\\ \\n'", "it's \\ \\n"],
  ["'A'=1", '1'],
  ['A=1\nA', undefined],
])('%j gives %j, as in python-dotenv', (text, value) => {
  const { root } = makeProject({ e: text });
  expect(readEnvFile(join(root, 'e'), { ROOT: '/data', EMPTY: '' }).get('A')).toBe(value);
});

test('references cannot fill the memory', () => {
  expect(refusal(() => secretsOf(`A=x\n${'A=${A}${A}\n'.repeat(60)}`))).toContain('expand to over 1 MiB');
});

test.each(Object.entries(SAVED_AS))('saved as %s', (_, save) => {
  expect(secretsOf(save('A=é\n\n# c\nB="1\n2"\nC=3'))).toEqual({ A: 'é', B: '1\n2', C: '3' });
});

test('bytes that are not UTF-8 are kept', () => {
  expect(bytesFromText(secretsOf(Buffer.from('A=caf\xe9', 'latin1')).A ?? '')).toEqual(
    Buffer.from('caf\xe9', 'latin1'),
  );
});

test('names that objects already have are ordinary names', () => {
  expect(Object.entries(secretsOf('__proto__=a\nconstructor=b\nexport=c'))).toEqual([
    ['__proto__', 'a'],
    ['constructor', 'b'],
    ['export', 'c'],
  ]);
});

test('any value survives double quotes', () => {
  const { root, adHoc } = makeProject();
  const values = fc.string({ unit: fc.constantFrom(...'an\\"\'$#= \n\r\té`') });
  const property = fc.property(values, (value) => {
    writeFileSync(join(root, 'e'), `A="${value.replace(/["\\]/g, '\\$&').replaceAll('\r', '\\r')}"\nB=1`);
    expect(adHoc({ envFile: ['e'] }).secrets).toEqual({ A: value, B: '1' });
  });
  fc.assert(property, { seed: 11 });
});

test.each([
  ['A=1\nhunter 2', 'e:2: This line is not NAME=value.'],
  ['A="1\n2"\nhunter-2=x', 'e:3: This line is not NAME=value.'],
  ['\nA="hunter2\nB=1', 'e:2: A quote opens here and never closes.'],
  ["A='x'hunter2", 'e:1: There is text after the closing quote.'],
  ['A=hunter2\0', 'NUL byte'],
])('refuses %j without quoting it', (content, message) => {
  const said = refusal(() => secretsOf(content));
  expect(said).toContain(message);
  expect(said).not.toContain('hunter');
});

test('a missing file is blamed on the place that names it', () => {
  const { adHoc } = makeProject({ 'sortie.toml': '[defaults]\nenv_file = "gone"' });
  expect(refusal(adHoc)).toContain(
    'sortie.toml:2: defaults.env_file: Cannot read the env file gone: it does not exist',
  );
});

test('files add up, the latest layer has each name, and the spec holds no value', () => {
  const { root, adHoc } = makeProject(
    {
      'sortie.toml': '[defaults]\nenv_file = "one"\nenv = { B = "plain" }',
      one: 'A=hunter1\nC=hunter3',
      two: 'B=hunter2',
    },
    { cwd: 'sub' },
  );
  symlinkSync('../two', join(root, 'sub/link'));
  const { spec, secrets } = adHoc({ envFile: ['link'], env: { C: 'plain' } });
  expect([secrets, spec.env]).toEqual([{ A: 'hunter1', B: 'hunter2' }, { C: 'plain' }]);
  expect(spec).toMatchObject({ secretNames: ['A', 'B'], envFiles: [join(root, 'one'), join(root, 'two')] });
  expect(JSON.stringify(spec)).not.toContain('hunter');
});
