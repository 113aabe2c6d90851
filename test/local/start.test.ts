import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { inject } from 'vitest';
import { test } from '../support/world.ts';

test('a damaged code cache is replaced, and stops nothing', async ({ world, expect, onTestFinished }) => {
  // A copy with a build id of its own, so that no other test shares its cache.
  const [dist, build] = [join(world.root, 'dist'), basename(world.root)];
  cpSync(inject('dist'), dist, { recursive: true });
  writeFileSync(
    join(dist, 'start.cjs'),
    readFileSync(join(dist, 'start.cjs'), 'utf8').replace(/\b[0-9a-f]{16}\b/, build),
  );
  const ls = () => world.sortie([], { through: ['sh', '-c', 'exec "$0" ls --json', join(dist, 'sortie.cjs')] });
  await ls();
  const folder = `/tmp/sortie-${process.getuid()}/code`;
  const cache = join(
    folder,
    readdirSync(folder).find((name) => name.startsWith(build)),
  );
  onTestFinished(() => rmSync(cache));
  const damaged = readFileSync(cache).fill(0, 4096, 8192);
  writeFileSync(cache, damaged);
  expect(await ls()).toMatchObject({ code: 0, stdout: '[]\n' });
  expect(readFileSync(cache).equals(damaged)).toBe(false);
});

test('--help ends quietly if it cannot be written', async ({ world, expect }) => {
  const through = ['sh', '-c', 'exec "$@" >/dev/full', 'sh'];
  expect(await world.sortie(['--help'], { through })).toEqual({ code: 125, stdout: '', stderr: '' });
});
