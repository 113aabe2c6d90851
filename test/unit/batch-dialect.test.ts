import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect } from 'vitest';
import { Unconfirmed } from '../../src/backends/backend.ts';
import { batchBackend } from '../../src/backends/batch/backend.ts';
import { test } from '../support/folder.ts';
import { installToyScheduler, TOY_DIALECT } from '../support/stand-ins/toy-scheduler.ts';
import { makeProject, refusal } from './config/project.ts';

function toyCluster(folder, request = {}) {
  const env = installToyScheduler(folder);
  const project = makeProject({ 'sortie.toml': `[clusters.toy]\ntype = "slurm"\nroot = "${folder}/root"\n` });
  const { cluster, spec } = project.adHoc({ on: 'toy', command: ['echo', 'hello'], ...request });
  const backend = batchBackend(cluster, { home: project.home, env }, () => TOY_DIALECT);
  const job = {
    id: 'job-bcd234',
    project: project.root,
    cluster,
    spec: { ...spec, sync: 'none', workdir: folder },
    submittedAt: new Date().toISOString(),
    status: { state: 'submitting', attempt: 1 },
  };
  return {
    ...backend,
    job,
    submit: () => backend.scheduler.submit(job, {}, {}),
    observe: async (changes = {}) => (await backend.scheduler.observe([{ ...job, ...changes }]))[0],
    queue: () => readdirSync(join(folder, 'queue')),
    start: (nativeId) => execFileSync('toyrun', [nativeId], { env }),
  };
}

test('a dialect with only the required parts runs a job', async ({ folder }) => {
  const toy = toyCluster(folder);
  const placement = await toy.submit();
  expect(placement.nativeId).toBe('1.toy');
  expect((await toy.observe({ placement })).status).toMatchObject({ state: 'queued', waitReason: 'priority' });
  toy.start('1.toy');
  expect((await toy.observe({ placement })).status).toMatchObject({ state: 'succeeded', commandCode: 0 });
  expect(`${await buffer(toy.files.readLog({ ...toy.job, placement }, 0))}`).toBe('hello\n');
});

test('a cancel takes the job out of the queue', async ({ folder }) => {
  const toy = toyCluster(folder);
  const placement = await toy.submit();
  await toy.scheduler.cancel([{ ...toy.job, placement }]);
  expect(toy.queue()).toEqual([]);
  expect((await toy.observe({ placement, cancelRequested: true })).status.state).toBe('cancelled');
});

test("a refusal is in the scheduler's words", async ({ folder }) => {
  const toy = toyCluster(folder);
  writeFileSync(join(folder, 'full'), '');
  await expect(toy.submit()).rejects.toThrow('toy refused the job:\ntoysub: the queue is full');
  expect((await toy.observe()).absent).toBe(true);
});

test('a job whose reply was lost is found, and only a repair cancels its duplicate', async ({ folder }) => {
  const toy = toyCluster(folder);
  writeFileSync(join(folder, 'mute'), '');
  await expect(toy.submit()).rejects.toThrow(Unconfirmed);
  expect((await toy.observe()).placement.nativeId).toBe('1.toy');
  rmSync(join(folder, 'mute'));

  const seen = await toy.observe({ placement: await toy.submit() });
  expect(toy.queue()).toEqual(['1.toy', '2.toy']);
  await seen.repair.run();
  expect(toy.queue()).toEqual(['2.toy']);
  expect((await toy.observe()).repair).toBeUndefined();
});

test.for([
  [{ sweep: ['lr=1,2'] }, 'sortie cannot run a sweep on Toy.'],
  [{ retries: '2' }, 'sortie cannot requeue on Toy.'],
])('%j is refused where the dialect lacks that part', ([request, cause], { folder }) => {
  const toy = toyCluster(folder, request);
  expect(refusal(() => toy.scheduler.plan(toy.job))).toContain(cause);
});

test('the shared part names no scheduler', () => {
  const shared = readdirSync('src/backends/batch', { withFileTypes: true }).filter((entry) => entry.isFile());
  const naming = shared.filter(({ name }) =>
    /slurm|\b(sbatch|squeue|scancel|srun)\b/i.test(readFileSync(join('src/backends/batch', name), 'utf8')),
  );
  expect(shared.length).toBeGreaterThan(0);
  expect(naming).toEqual([]);
});
