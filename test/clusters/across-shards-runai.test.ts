import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { statesById } from '../contract/arrays.ts';
import { linesIn, tally } from '../contract/experiments.ts';
import { fullClusterCase, noting, SWEEP, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { inProject, objectsOf, runaiTarget } from '../support/runai-target.ts';
import { submitShard } from '../support/shard.ts';
import { until } from '../support/world.ts';

const isQueued = async (id: string): Promise<boolean> => (await objectsOf(id, 'pods')).length > 0;

const api = casesOn(runaiTarget('api'));
const v2 = casesOn(runaiTarget('v2'));
const v1 = casesOn(runaiTarget('v1', { settings: { workspace: 'workspace' } }), 'v1 with a named workspace');

for (const it of [api, v2, v1]) shardCases(it);
for (const it of [v2, v1]) fullClusterCase(it, () => ({ nodePools: ['full'] }), isQueued);

for (const it of [api, v2])
  it('runs a preempted task again, and finishes within its limit with no client', async ({ world, expect, target }) => {
    const folder = target.lastingFolder(world);
    // It is slow to stop, so that its successor's pod is there before it has gone.
    const work = `trap 'sleep 5; echo "- {{n}}" >>${folder.path}/runs; exit 1' TERM
      [ {{n}}$SORTIE_ATTEMPT != 51 ] || { sleep 300 & wait; }; [ {{n}} != 6 ] || { echo "- 6" >>${folder.path}/runs; exit 4; }`;
    const shard = await submitShard(world, '5-7', { sweep: SWEEP, maxParallel: 1, command: noting(folder, work) });
    await until('the first task', () => linesIn(folder, 'runs').length);
    const { name } = (await objectsOf(shard.id, 'pods'))[0].metadata;
    const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
    await inProject(['create', '--raw', `/api/v1/namespaces/runai-ada/pods/${name}/eviction`, '-f', '-'], eviction);
    await until('its successor', async () =>
      (await objectsOf(shard.id, 'pods')).some((pod) => pod.metadata.name !== name),
    );
    expect(await shard.takeBack([5])).toEqual([]);
    await until('all tasks', () => linesIn(folder, 'runs').includes('- 7'));
    expect(tally(folder)).toEqual({ mostAtOnce: 1, started: [5, 5, 6, 7] });
    const { tasks } = await world.json(['wait', shard.id]);
    expect(tasks).toMatchObject([{ state: 'succeeded', attempt: 2 }, { exitCode: 4, attempt: 1 }, { exitCode: 0 }]);
  });

api('makes no pod for the last tasks once they are taken back', async ({ world, expect, target }) => {
  const folder = target.lastingFolder(world);
  const command = noting(folder, `until [ -e ${folder.path}/go ]; do sleep 0.2; done`);
  const shard = await submitShard(world, '10-19', { sweep: SWEEP, maxParallel: 2, command });
  await until('two tasks', () => linesIn(folder, 'runs').length === 2);
  expect(await shard.takeBack([12, 13, 14, 15, 16, 17, 18, 19])).toHaveLength(8);
  writeFileSync(join(folder.clientPath, 'go'), '');
  await until('the end of its Job', async () => (await objectsOf(shard.id, 'jobs'))[0].status.completionTime);
  expect(await objectsOf(shard.id, 'pods')).toHaveLength(2);
  expect(statesById(await world.json(['wait', shard.id]))).toMatchObject({ 11: 'succeeded', 12: 'cancelled' });
});

v2("tells each task's end from its folder after the workload has gone", async ({ world, expect }) => {
  const id = await world.submit(['--sweep', 'n=0,3', '--', 'sh', '-c', 'echo {{n}}; exit {{n}}']);
  await until('the end of its workload', async () => (await objectsOf(id, 'jobs'))[0].status.completionTime);
  await inProject(['delete', 'job', id, '--cascade=foreground']);
  const { tasks } = await world.json(['wait', id]);
  expect([tasks.map(({ exitCode }) => exitCode), world.output(id, '1/sortie.log')]).toEqual([[0, 3], '3\n']);
});
