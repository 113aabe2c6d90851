import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { submitShard } from '../support/shard.ts';
import { until } from '../support/world.ts';
import { statesById } from './arrays.ts';
import { linesIn, tally } from './experiments.ts';

export const SWEEP = ['n=0..19999'];
const TAKEN_BACK = { state: 'cancelled', isTakenBack: true, startedAt: undefined };

/** A task that notes its start and end for `tally`. */
export function noting({ path }, work: string): string[] {
  return ['sh', '-c', `echo "+ {{n}}" >>${path}/runs; ${work}; echo "- {{n}}" >>${path}/runs`];
}

/** The main path of a run that has only some of a sweep's tasks, and gives some back. */
export function shardCase(it) {
  it('runs scattered tasks under their own indices, and gives back those that wait', async ({
    world,
    expect,
    target,
  }) => {
    const folder = target.lastingFolder(world);
    const work = `echo $SORTIE_JOB_ID; echo '{"n": {{n}}}' >metrics.json; until [ -e ${folder.path}/go ]; do sleep 0.2; done`;
    const request = { sweep: SWEEP, maxParallel: 1, command: noting(folder, work) };
    const shard = await submitShard(world, '7,4000,4002,19998-19999', request);
    await until('the first task', () => linesIn(folder, 'runs').length);
    const asked = [7, 8, 4000, 19998, 19999];
    const answers = await Promise.all([shard.takeBack(asked), shard.takeBack(asked)]);
    expect(answers).toEqual(Array(2).fill([4000, 19998, 19999]));
    const seen = await shard.observe();
    expect([seen.get(4000), seen.get(19999), seen.get(4002)]).toMatchObject([
      TAKEN_BACK,
      TAKEN_BACK,
      { state: 'queued' },
    ]);

    writeFileSync(join(folder.clientPath, 'go'), '');
    const job = await world.json(['wait', shard.id]);
    const cancelled = { 4000: 'cancelled', 19998: 'cancelled', 19999: 'cancelled' };
    expect(statesById(job)).toEqual({ 7: 'succeeded', 4002: 'succeeded', ...cancelled });
    expect(tally(folder)).toEqual({ mostAtOnce: 1, started: [7, 4002] });
    expect(world.outputs(shard.id)).toEqual(
      [4002, 7].flatMap((task) => [`${task}/metrics.json`, `${task}/sortie.log`]),
    );
    expect(world.output(shard.id, '4002/sortie.log')).toBe(`${shard.id}.4002\n`);
    expect((await world.json(['status', shard.id])).tasks[2]).toMatchObject({
      params: { n: 4002 },
      metrics: { n: 4002 },
    });
    expect((await world.json(['gc'])).removed).toHaveLength(1);
    expect(await shard.takeBackAndRecord([7, 4000, 4002])).toEqual([4000]);
    expect(await shard.takeBack([7, 4002])).toEqual([]);
  });
}

/** What every backend that runs sweeps must do for a sweep on several clusters. */
export function shardCases(it) {
  shardCase(it);

  it('either runs each task or gives it back, while clients race their starts', async ({ world, expect, target }) => {
    const folder = target.lastingFolder(world);
    const tasks = Array.from({ length: 12 }, (_, position) => 100 + 3 * position);
    const request = { sweep: SWEEP, maxParallel: 3, command: noting(folder, 'true') };
    const shard = await submitShard(world, tasks.join(','), request);
    const given = new Set<number>();
    /** Aims at the next task that has neither started nor been given back. */
    const client = async (pauseMs: number): Promise<void> => {
      for (const task of tasks) {
        if (given.has(task) || tally(folder).started.includes(task)) continue;
        for (const each of await shard.takeBack([task])) given.add(each);
        await delay(pauseMs);
      }
    };
    await until('a task to start', () => linesIn(folder, 'runs').length);
    await Promise.all([client(100), client(700)]);
    const job = await world.json(['wait', shard.id]);
    const inTheEnd = await shard.takeBackAndRecord(tasks);
    const { started, mostAtOnce } = tally(folder);
    expect(inTheEnd).toEqual(expect.arrayContaining([...given]));
    expect([...started, ...inTheEnd].sort((a, b) => a - b)).toEqual(tasks);
    const states = tasks.map((task) => [task, started.includes(task) ? 'succeeded' : 'cancelled']);
    expect([statesById(job), mostAtOnce <= 3]).toEqual([Object.fromEntries(states), true]);
  });

  it('gives back no task that has had an attempt or was cancelled, and lets the retry run', async ({
    world,
    expect,
    target,
  }) => {
    const folder = target.lastingFolder(world);
    const work = `until [ -e ${folder.path}/go ]; do sleep 0.2; done; [ -e ${folder.path}/tried ] || { touch ${folder.path}/tried; exit 3; }`;
    const request = { sweep: SWEEP, maxParallel: 1, retries: 1, command: noting(folder, work) };
    const shard = await submitShard(world, '50,60,70', request);
    await until('the first task', () => linesIn(folder, 'runs').length);
    await world.json(['cancel', `${shard.id}.60`]);
    expect(await shard.takeBackAndRecord([50, 60, 70])).toEqual([70]);
    writeFileSync(join(folder.clientPath, 'go'), '');
    await until(
      'the retry',
      async () => {
        expect(await shard.takeBack([50])).toEqual([]);
        await shard.observe();
        return linesIn(folder, 'runs').includes('- 50');
      },
      200_000,
    );
    const job = await world.json(['wait', shard.id]);
    expect(statesById(job)).toEqual({ 50: 'succeeded', 60: 'cancelled', 70: 'cancelled' });
    expect([job.tasks[0].attempt, tally(folder).started]).toEqual([2, [50, 50]]);
  });
}

/** For a cluster that can be full. `request` keeps a job waiting, and `isQueued` says whether any of it still does. */
export function fullClusterCase(it, request: () => object, isQueued: (id: string) => Promise<boolean>) {
  it('gives back all of a shard that has not started, which then leaves the queue and is over', async ({
    world,
    expect,
  }) => {
    const only = Array.from({ length: 600 }, (_, position) => 11 * position + (position % 7));
    const shard = await submitShard(world, only.join(','), {
      ...{ sweep: SWEEP, maxParallel: 2, command: ['echo', '{{n}}'] },
      ...request(),
    });
    await until('it to be queued', () => isQueued(shard.id));
    expect(await shard.takeBack(only.slice(300))).toEqual(only.slice(300));
    expect([(await shard.observe()).get(only[299]).state, await isQueued(shard.id)]).toEqual(['queued', true]);
    expect(await shard.takeBack(only)).toEqual(only);
    await until('it to leave the queue', async () => !(await isQueued(shard.id)));
    expect(await shard.takeBack(only)).toEqual(only);
    expect([...(await shard.observe()).values()]).toMatchObject(only.map(() => TAKEN_BACK));
    expect(await world.json(['wait', shard.id])).toMatchObject({ state: 'cancelled', startedAt: null });
    expect([world.outputs(shard.id), (await world.json(['gc'])).kept]).toEqual([[], []]);
  });
}
