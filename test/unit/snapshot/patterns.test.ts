import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PatternList, reachesInto } from '../../../src/snapshot/patterns.ts';
import { Project } from './project.ts';

const FOLDERS = ['', 'a/', 'a/a/', 'a/c/', 'c/', 'c/a/c/', 'ab/'];
const FILES = ['b', 'b.c', 'bb', 'D', '-', '[b]', '*', 'b ', '#b', '!b', ']', '1', '(b)+'];
const GLOBS = ['a', 'b', 'c', 'd', '*', '**', '?', '??', '*.c', 'b*', 'a*', '[ab]', '[!b]', '[^a-c]', '[a-]', '[]b]'];
const ODD_GLOBS = [
  '[c-a]',
  '[[:digit:]]',
  '[[:upper:]b]',
  '[b',
  '\\[b]',
  '\\*',
  'b\\ ',
  'b ',
  '\\#b',
  '#b',
  '\\!b',
  'b\\',
  '(b)+',
];

const line = fc
  .tuple(
    fc.constantFrom('', '', '!'),
    fc.constantFrom('', '', '/'),
    fc.array(fc.constantFrom(...GLOBS, ...ODD_GLOBS), { minLength: 1, maxLength: 3 }),
    fc.constantFrom('', '', '/'),
  )
  .map(([negation, start, parts, end]) => negation + start + parts.join('/') + end);
const ignoreFile = fc.array(line, { maxLength: 8 }).map((lines) => lines.join('\n'));

test('the walker ignores exactly what git ignores', { timeout: 120_000 }, async () => {
  const paths = FOLDERS.flatMap((folder) => FILES.map((name) => folder + name));
  const project = new Project(Object.fromEntries(paths.map((path) => [path, ''])));
  project.git('init', '--bare', '../aside.git');
  const listing = ['--git-dir=../aside.git', '--work-tree=.', '-c', 'core.ignoreCase=false', 'ls-files', '-zo'];
  await fc.assert(
    fc.asyncProperty(ignoreFile, ignoreFile, async (outer, inner) => {
      project.write({ '.gitignore': outer, 'a/.gitignore': inner });
      const byGit = project.git(...listing, '--exclude-standard');
      expect(await project.chosen()).toEqual(byGit.split('\0').slice(0, -1).sort());
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('any text can be parsed', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab*?[]!^-\\/:( \n$|{é😀') });
  fc.assert(
    fc.property(text, (content) => void new PatternList(content).lastMatch('a/b', true)),
    { seed: 1, numRuns: 3000 },
  );
});

test.each([
  ['data/small/*.csv', 'data', true],
  ['data/small/*.csv', 'data/small', true],
  ['data/small/*.csv', 'data/big', false],
  ['data/*', 'data/big', false],
  ['runs/*/best.pt', 'runs/7', true],
  ['data/**/a', 'data/x/y/z', true],
  ['data/**/a', 'node_modules', false],
])('%s reaches into %s: %s', (text, folder, expected) => {
  expect(new PatternList(text).patterns.map((pattern) => reachesInto(pattern, folder))).toEqual([expected]);
});
