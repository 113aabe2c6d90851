import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseManifest } from '../../src/config/manifest-file.ts';
import { parseMetrics } from '../../src/model/metrics.ts';
import { ifPresent, readTextFile } from '../../src/system/text-file.ts';
import { table } from '../../src/text/layout.ts';
import { pemOf } from '../../src/transport/kube/kubeconfig.ts';
import { readKubeconfig } from '../../src/transport/kube/kubeconfig-file.ts';
import { makeProject, refusal } from './config/project.ts';

const read = (path) => readTextFile(path, 'file', 1024);

function makePipe(): string {
  const pipe = join(makeProject().root, 'pipe');
  execFileSync('mkfifo', [pipe]);
  return pipe;
}

test.each([
  ['a text file', read],
  ['a kubeconfig', readKubeconfig],
  ['a certificate', (path) => pemOf('/config', undefined, path)],
])('%s is neither endless nor a pipe with no writer', (_, reader) => {
  expect(refusal(() => reader('/dev/zero'))).toContain('it is larger than');
  expect(refusal(() => reader(makePipe()))).toContain('it is a pipe that nothing writes to');
});

test('only a missing file counts as absent', () => {
  const { root } = makeProject();
  expect(ifPresent(() => read(join(root, 'gone')))).toBeUndefined();
  expect(refusal(() => ifPresent(() => read(root)))).toContain('it is a folder');
});

test('an encoding is never guessed', () => {
  const { root } = makeProject({ f: Buffer.from('a = 1', 'utf16le') });
  expect(refusal(() => read(join(root, 'f')))).toMatch(/UTF-16 without a byte order mark.*Save it as UTF-8/);
});

test.each([
  ['```yaml\nkind: Job\n```', 'Markdown'],
  ['a: 1\nb:\u00a02\nc: 3', 'no-break space'],
])('%j is refused with its cause', async (text, cause) => {
  const { root } = makeProject({ config: text });
  expect(refusal(() => readKubeconfig(join(root, 'config')))).toContain(cause);
  await expect(parseManifest(text, 'm')).rejects.toMatchObject({ hint: expect.stringContaining(cause) });
});

test.each(['a: 1\na: 2', 'a: *b', 'a: &b [*b]'])('a manifest with %j is refused', async (text) => {
  await expect(parseManifest(`apiVersion: v1\nkind: Pod\n${text}`, 'm')).rejects.toMatchObject({ kind: 'usage' });
});

test('metrics that spell one key twice are both kept', () => {
  expect(parseMetrics('{"val.loss":1,"val":{"loss":2},"a.b":3,"n":1,"n":1.0}')).toEqual([
    ['"val.loss"', '1'],
    ['val.loss', '2'],
    ['a.b', '3'],
    ['n', '1.0'],
  ]);
});

test('metrics whose keys would fill the memory are left out', () => {
  const inner = Array.from({ length: 1000 }, (_, at) => `"${at}":1`);
  expect(parseMetrics(`{"${'k'.repeat(100_000)}":{${inner}}}`)).toBe('its keys are too long');
});

test.each([
  ['ab', 2],
  ['日本', 0],
  ['e\u0301', 3],
  ['\x1b[1m👩‍🔬\x1b[0m', 2],
])('%j needs %i spaces to fill four columns', (text, spaces) =>
  expect(
    table(
      [
        [text, '|'],
        ['abcd', '|'],
      ],
      0,
    ),
  ).toBe(`${text}${' '.repeat(spaces)}|\nabcd|\n`),
);
