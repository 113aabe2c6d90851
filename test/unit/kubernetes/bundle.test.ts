import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { routeOf, SMALL_SNAPSHOT_BYTES, secretContents } from '../../../src/backends/kubernetes/bundle.ts';
import { inlineOutputs } from '../../../src/backends/kubernetes/in-pod/inline-outputs.ts';
import { packPath } from '../../../src/snapshot/index.ts';
import { refusal } from '../config/project.ts';
import { submission } from './job.ts';

function withPacks(sizes, settings?) {
  const job = submission(settings);
  const packs = sizes.map((bytes, index) => ({ name: `${index}.tar`, bytes, content: randomBytes(bytes) }));
  for (const pack of packs) {
    mkdirSync(dirname(packPath(job.project, pack)), { recursive: true });
    writeFileSync(packPath(job.project, pack), pack.content);
  }
  return { ...job, snapshot: { packs } };
}

test.each([[[10]], [[0, 1]], [[1_024_000, 1]], [[SMALL_SNAPSHOT_BYTES]]])(
  'splits packs of %j bytes to fit',
  (sizes) => {
    const job = withPacks(sizes);
    const secrets = secretContents(job.cluster, { home: job.project }, job, {}).map((data) =>
      Object.entries(data).map(([name, text]) => ({ name, bytes: Buffer.from(text, 'base64') })),
    );
    for (const parts of secrets) expect(Buffer.concat(parts.map(({ bytes }) => bytes)).length).toBeLessThan(2 ** 20);
    const inNameOrder = secrets.flat().sort((a, b) => a.name.localeCompare(b.name));
    for (const pack of job.snapshot.packs) {
      const parts = inNameOrder.filter(({ name }) => name.startsWith(`${pack.name}.`));
      expect(parts[0].name).toBe(`${pack.name}.000`);
      expect(Buffer.concat(parts.map(({ bytes }) => bytes)).equals(pack.content)).toBe(true);
    }
  },
);

test.each([
  ['', 'stream'],
  ['workspace = "lab"', 'workspace'],
])('with %j, a larger snapshot goes by %s', (settings, route) => {
  const job = withPacks([SMALL_SNAPSHOT_BYTES + 1], settings);
  expect(routeOf(job.cluster, job)).toBe(route);
  expect(secretContents(job.cluster, { home: job.project }, job, {})).toHaveLength(1);
});

test('refuses secrets that no Secret can hold', () => {
  const job = submission();
  const secrets = { KEY: 'x'.repeat(2 ** 20) };
  expect(refusal(() => secretContents(job.cluster, { home: job.project }, job, secrets))).toContain(
    'larger than a Secret',
  );
});

const LISTING = ['81a4|3|1|s|./a', 'a1ff|1|1|s|./link', '81a4|0|1|s|./new//nline', '81a4|3|1|s|./a'].join('\n');

test('reads inline outputs, with a link, an empty file and one that is listed twice', async () => {
  const outputs = inlineOutputs(Buffer.from(`${LISTING}\n\n\n\nxa\n\nx`), submission().spec);
  const contents = await outputs.readSmall(outputs.files);
  expect(outputs.files.map(({ path, isLink }) => [path, isLink, String(contents.get(path))])).toEqual([
    ['a', false, '\n\nx'],
    ['link', true, 'a'],
    ['new\nline', false, ''],
  ]);
});

test.each([`${LISTING}\n\nshort`, `${LISTING}\n\nfar too long`, LISTING, ''])('refuses the bundle %j', (text) => {
  expect(inlineOutputs(Buffer.from(text), submission().spec)).toBeUndefined();
});
