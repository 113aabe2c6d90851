import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { bytesFromText, diskPath, textFromBytes } from '../../src/text/bytes.ts';
import {
  assignments,
  expand,
  expandingWord,
  literalTemplate,
  quoteAll,
  variablesIn,
} from '../../src/text/shell-words.ts';

const texts = fc.sample(fc.string({ unit: fc.constantFrom(...'aZ_0=+ \t\n\'"\\$`~!#*?[]{},;&|<>()-/é') }), {
  seed: 1,
  numRuns: 1000,
});

describe.each(['sh', 'bash'])('shell words in %s', (shell) => {
  const run = (input) =>
    execFileSync(shell, {
      input,
      env: { PATH: process.env.PATH, HOME: '/h o', A: '*' },
      encoding: 'utf8',
      stdio: 'pipe',
    });
  const read = (words) => run(`printf '%s\\0' ${words}`).split('\0').slice(0, -1);

  test('a quoted word stays as it is', () => {
    expect(read(quoteAll(texts))).toEqual(texts);
  });

  test('a first word is never an assignment', () => {
    for (const word of ['a=b', 'a+=b']) expect(() => run(quoteAll([word]))).toThrow(word);
  });

  test('a literal path does not expand', () => {
    const paths = texts.map((text) => `/${text}`);
    expect(read(paths.map(literalTemplate).map(expandingWord).join(' '))).toEqual(paths);
  });

  test('a template expands ~ and names, and nothing else', () => {
    const templates = {
      '~': '/h o',
      '~/x/~': '/h o/x/~',
      '~x': '~x',
      '$A/$\u007bA}b': '*/*b',
      '$(id)$$A$': '$(id)$A$',
      '': '',
    };
    expect(read(Object.keys(templates).map(expandingWord).join(' '))).toEqual(Object.values(templates));
    expect(() => read(expandingWord('$UNSET/x'))).toThrow(/UNSET/);
    for (const [template, path] of Object.entries(templates))
      expect(expand(template, { HOME: '/h o', A: '*' })).toBe(path);
    expect(expand('$UNSET/x', {})).toBeUndefined();
  });

  test('assignments keep their values', () => {
    const script = assignments({ a: '~/x y', b: true, c: false, d: undefined, e: 0 });
    expect(run(`${script}printf %s "$a|$b|$c|$d|$e"`)).toBe('~/x y|yes|||0');
  });
});

test('names the variables of a template', () => {
  expect(variablesIn('~/$A/$$B/$1')).toEqual(['HOME', 'A']);
});

describe('bytes', () => {
  test('any bytes survive as text', () => {
    const piece = fc.oneof(
      fc.uint8Array({ maxLength: 3 }),
      fc.constantFrom('é', '\ufffd', '\ufeff', '💀', '\u{10080}').map((sign) => Buffer.from(sign)),
      fc.constant(Buffer.of(0xed, 0xb2, 0x80)),
    );
    const survives = (pieces) => bytesFromText(textFromBytes(Buffer.concat(pieces))).equals(Buffer.concat(pieces));
    fc.assert(fc.property(fc.array(piece), survives), { seed: 1, numRuns: 2000 });
  });

  test('UTF-8 stays plain text', () => {
    expect(textFromBytes(Buffer.from('é\ufffd💀'))).toBe('é\ufffd💀');
    expect([diskPath('💀'), diskPath('a\udcff')]).toEqual(['💀', Buffer.of(0x61, 0xff)]);
  });
});
