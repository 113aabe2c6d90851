import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { statesById } from '../contract/arrays.ts';
import { linesIn, tally } from '../contract/experiments.ts';
import { fullClusterCase, noting, SWEEP, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { kubectl } from '../support/kube-admin.ts';
import { kubeTarget } from '../support/kube-target.ts';
import { submitShard } from '../support/shard.ts';
import { until } from '../support/world.ts';

/** Whether Kueue has a Workload of the Job that still asks for pods. */
async function isQueued(id: string): Promise<boolean> {
  const { items } = JSON.parse(await kubectl(['get', '-n', 'research', 'workloads', '-o', 'json']));
  return items.some(({ metadata, spec }) => metadata.ownerReferences?.[0].name === id && spec.podSets[0].count > 0);
}

const SETTINGS = {
  'with a volume of its own': {},
  'without a workspace': { workspace: 'none' },
};

for (const [label, settings] of Object.entries(SETTINGS)) {
  const target = kubeTarget('kube', settings);
  const it = casesOn(target, `kube ${label}`);
  if (!settings.workspace) shardCases(it);

  it('runs no task twice, though a node has not heard that it was taken back', async ({ world, expect }) => {
    const folder = target.lastingFolder(world);
    const command = noting(folder, `until [ -e ${folder.path}/go ]; do sleep 0.2; done`);
    const shard = await submitShard(world, '20,30,40', { sweep: SWEEP, maxParallel: 1, command });
    await until('the first task', () => linesIn(folder, 'runs').length);
    const given = await shard.takeBack([30]);
    expect(given).toEqual(settings.workspace ? [] : [30]);
    // To its later pods, this is a kubelet's copy that lags.
    await kubectl(['delete', '-n', 'research', 'secret', `${shard.id}-skip`, '--ignore-not-found']);
    writeFileSync(join(folder.clientPath, 'go'), '');
    await world.json(['wait', shard.id]);
    expect(tally(folder).started).toEqual(settings.workspace ? [20, 30, 40] : [20, 40]);
  });
  fullClusterCase(it, () => ({ queue: target.hold.flags[1] }), isQueued);

  it('keeps the tasks whose pods Kueue evicted while nobody looked', async ({ world, expect }) => {
    const folder = target.lastingFolder(world);
    const queue = target.hold.flags[1];
    const stop = (stopPolicy: string) =>
      kubectl([
        'patch',
        '-n',
        'research',
        'localqueue',
        queue,
        '--type=merge',
        '-p',
        JSON.stringify({ spec: { stopPolicy } }),
      ]);
    const command = noting(folder, `until [ -e ${folder.path}/go ]; do sleep 0.2; done`);
    const shard = await submitShard(world, '20,30,40,50', { sweep: SWEEP, maxParallel: 2, queue, command });
    await stop('None');
    await until('two tasks', () => linesIn(folder, 'runs').length === 2);
    await stop('HoldAndDrain');
    const pods = ['get', '-n', 'research', 'pods', '-l', `sortie/id=${shard.id}`, '-o', 'name'];
    await until(
      'their pods to go',
      async () => !(await kubectl([...pods, '--field-selector=status.phase!=Succeeded'])).trim(),
    );
    expect(await shard.takeBack([20, 30, 50])).toEqual([50]);
    writeFileSync(join(folder.clientPath, 'go'), '');
    await stop('None');
    const states = statesById(await world.json(['wait', shard.id]));
    expect(states).toEqual({ 20: 'succeeded', 30: 'succeeded', 40: 'succeeded', 50: 'cancelled' });
    expect(tally(folder).started).toEqual([20, 20, 30, 30, 40]);
  });
}
