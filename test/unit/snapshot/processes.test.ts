import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import type { Snapshot } from '../../../src/model/spec.ts';
import { Project } from './project.ts';

const PROGRAM = `
  import { takeSnapshot } from '../../../src/snapshot/index.ts';
  const [request, fate] = process.argv.slice(2);
  const onProgress = () => fate === 'killed' && process.kill(process.pid, 'SIGKILL');
  console.log(JSON.stringify(await takeSnapshot(JSON.parse(request), { onProgress })));`;

async function prepareProgram(project: Project): Promise<(fate: 'lives' | 'killed') => Promise<Snapshot>> {
  const outfile = join(project.scratch, 'take.mjs');
  await build({
    stdin: { contents: PROGRAM, resolveDir: import.meta.dirname },
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile,
  });
  return async (fate) => {
    const { stdout } = await promisify(execFile)(process.execPath, [outfile, JSON.stringify(project.request()), fate]);
    return JSON.parse(stdout);
  };
}

test('twenty processes at once make one pack between them', { timeout: 120_000 }, async () => {
  const project = new Project(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`d${n % 9}/${n}`, `${n}`])));
  const take = await prepareProgram(project.init());
  const snapshots = await Promise.all(Array.from({ length: 20 }, () => take('lives')));
  expect(snapshots).toEqual(Array(20).fill(snapshots[0]));
  expect(readdirSync(join(project.home, 'packs'))).toHaveLength(1);
  project.expectToEqualFolder(snapshots[0] as Snapshot);
});

test('a process that is killed while it packs does not hinder the next', { timeout: 60_000 }, async () => {
  const project = new Project({ a: '1' });
  const take = await prepareProgram(project);
  await expect(take('killed')).rejects.toMatchObject({ signal: 'SIGKILL' });
  project.expectToEqualFolder(await take('lives'));
});
