import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Snapshot } from '../../../src/model/spec.ts';
import { removeUnusedPacks } from '../../../src/snapshot/index.ts';
import { Project } from './project.ts';

const namesOf = (...snapshots: Snapshot[]) => snapshots.flatMap(({ packs }) => packs.map((pack) => pack.name)).sort();
const stored = (project: Project, folder = 'packs') => readdirSync(join(project.home, folder)).sort();

function age(project: Project): void {
  for (const folder of ['packs', 'snapshots']) {
    for (const name of stored(project, folder)) utimesSync(join(project.home, folder, name), 1e9, 1e9);
  }
}

test("F7: spares the packs of known jobs and of the project's latest snapshot", async () => {
  const project = new Project();
  const queued = await project.write({ a: '1' }).take();
  const unused = await project.write({ a: '2' }).take();
  const latest = await project.write({ a: '3' }).take();
  age(project);
  const keep = new Set(namesOf(queued));
  const freed = { files: 1, bytes: unused.packs[0]?.bytes };
  expect(await removeUnusedPacks(project.home, keep, { dryRun: true })).toEqual(freed);
  expect(stored(project)).toEqual(namesOf(queued, unused, latest));
  expect(await removeUnusedPacks(project.home, keep, { dryRun: false })).toEqual(freed);
  expect(stored(project)).toEqual(namesOf(queued, latest));
});

test('spares an old pack that a submission was given just before it left the chain', async () => {
  const project = new Project({ a: '1' });
  await project.take();
  age(project);
  const notYetInLedger = await project.take();
  const latest = await project.write({ a: '2' }).take();
  await removeUnusedPacks(project.home, new Set());
  expect(stored(project)).toEqual(namesOf(notYetInLedger, latest));
});

test('removes what killed runs and removed projects left, and nothing foreign', async () => {
  const project = new Project({ a: '1' });
  await project.take();
  project.write({ '../home/packs/.pack.1.tmp': '', '../home/snapshots/.a.chain.1.tmp': '', '../home/packs/notes': '' });
  age(project);
  project.write({ '../home/packs/.pack.live.tmp': '' }).remove('');
  await removeUnusedPacks(project.home, new Set());
  expect(stored(project)).toEqual(['.pack.live.tmp', 'notes']);
  expect(stored(project, 'snapshots')).toEqual([]);
});

test('does not create a state folder', async () => {
  const { home } = new Project();
  expect(await removeUnusedPacks(home, new Set())).toEqual({ bytes: 0, files: 0 });
  expect(existsSync(home)).toBe(false);
});
