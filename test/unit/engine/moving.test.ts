import { expect, test, vi } from 'vitest';
import { SortieError } from '../../../src/errors.ts';
import { cancel, list, status, submit } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';
import { MovingCluster, Progress } from '../../support/simulation/moving-cluster.ts';

const SEEDS = process.env.SORTIE_TEST_ALL ? 1500 : 25;
const ATTEMPTS = 4;
const ENV = { TOKEN: 'secret' };
const present = vi.hoisted(() => ({
  world: undefined,
  progress: undefined,
  stagingMs: undefined,
  staysBecause: undefined,
}));

// The simulated clusters have no disks, and packing a folder would not keep to simulated time.
vi.mock('../../../src/engine/admit/freeze.ts', () => ({ freeze: async (_, __, targets) => targets.map(() => ({})) }));
vi.mock('../../../src/engine/race/stays.ts', () => ({ whyStays: async () => present.staysBecause }));
vi.mock('../../../src/engine/race/failed-log.ts', () => ({ stageFailedLog: async () => {} }));
vi.mock('../../../src/engine/handoff/index.ts', () => ({
  async stageHandoffs(context, job) {
    const { world, progress, stagingMs = world.between(100, 3000) } = present;
    const source = context.ledger.related(job, job.handoffs[0]);
    const [from, to] = [source, job].map(({ cluster }) => world.clusters.get(cluster.name));
    const saved = from.savedBy(source);
    await context.clock.sleep(stagingMs, context.signal);
    if (from.isDown || to.isDown) throw new SortieError('unreachable', 'The link was cut.');
    progress.staged.set(job.id, saved);
    return [];
  },
  discardHandoffs: async (_, { id }) => void present.progress.staged.delete(id),
}));

/** Gives the world clusters that requeue, and ways to submit and ask. */
function moving(seed, work) {
  return simulate(seed, (world) => {
    const progress = new Progress();
    for (const name of ['a', 'b', 'pods']) world.clusters.set(name, new MovingCluster(world, name, progress, ATTEMPTS));
    Object.assign(present, { world, progress, stagingMs: undefined, staysBecause: undefined });
    const request = { name: 'job', on: 'a,b,pods', command: ['true'], requeue: true, secret: ['TOKEN'] };
    const start = () =>
      world.run(
        (options) =>
          submit(request, {
            ...options,
            env: { ...options.env, HOME: '/nowhere' },
            config: { ...options.config, defaults: {} },
          }),
        {
          env: ENV,
        },
      );
    const job = (env = ENV) => world.run((options) => status('job', options), { env });
    const [a, b, pods] = world.clusters.values();
    /** From now on, only these clusters start anything. */
    const free = (...clusters) => {
      for (const each of [a, b, pods])
        each.queuedMs = each.requeuedMs = () => (clusters.includes(each) ? 1000 : 3_600_000);
    };
    const begun = (count) => world.pass(600_000, () => progress.attempts.length >= count);
    const killKeepers = () => [...world.keepers.values()].map(({ process }) => process.exit());
    return work({ world, progress, start, job, a, b, pods, free, begun, killKeepers });
  });
}

const placesOf = ({ attempts }) => attempts.map(({ cluster }) => cluster);
const hasKeeper = (world) => [...world.keepers.values()].some(({ process }) => process.isAlive);

test('each next attempt goes where there is room, and the job tells where each ran', () =>
  moving(1, async ({ world, progress, start, job, a, b, pods, free, begun }) => {
    free(a);
    expect(await start()).toMatchObject({ moves: true });
    for (const [index, next] of [b, pods, pods].entries()) {
      await begun(index + 1);
      free(next);
    }
    await world.pass(60_000);
    expect(placesOf(progress)).toEqual(['a', 'b', 'pods', 'pods']);
    expect(await job()).toMatchObject({
      ...{ state: 'succeeded', cluster: 'pods', attempt: 4, moves: false },
      stays: [
        { cluster: 'a', firstAttempt: 1, lastAttempt: 1 },
        { cluster: 'b', firstAttempt: 2, lastAttempt: 2 },
        { cluster: 'pods', firstAttempt: 3, lastAttempt: 4 },
      ],
    });
    expect([[...progress.faults], a.busy, b.busy, hasKeeper(world), world.bugs]).toEqual([[], [], [], false, []]);
  }));

test('a job whose state would not travel stays, says why, and moves once it would', () =>
  moving(8, async ({ world, progress, start, job, a, b, free, begun }) => {
    free(a);
    present.staysBecause = 'it has saved nothing.';
    await start();
    await begun(1);
    free(b);
    a.requeuedMs = () => 60_000;
    await world.pass(30_000);
    const why = 'It stays on a, as it has saved nothing.';
    expect(await job()).toMatchObject({ state: 'queued', staysBecause: why, detail: expect.stringContaining(why) });
    present.staysBecause = undefined;
    await begun(3);
    expect([placesOf(progress), (await job()).staysBecause]).toEqual([['a', 'a', 'b'], null]);
  }));

test('a place whose setup fails is left out from then on, and the job never reads as over', () =>
  moving(9, async ({ world, progress, start, job, a, b, free, begun }) => {
    free(a);
    b.isUnfit = true;
    await start();
    await begun(1);
    free(b);
    await begun(2);
    for (let looks = 0; looks < 40; looks++) {
      expect((await job()).exitCode).toBe(null);
      await world.pass(500);
    }
    const { entrants } = await job();
    expect(entrants.find(({ name }) => name === 'b')).toMatchObject({ state: 'ended' });
    expect(entrants.filter(({ state }) => state === 'queued')).toHaveLength(2);
    await world.run((options) => cancel(['job'], options));
    expect([(await job()).state, placesOf(progress), [...progress.faults]]).toEqual(['cancelled', ['a', 'b'], []]);
  }));

test('no entrant is queued while its checkpoint travels, and the copy stops when the old run goes on', () =>
  moving(2, async ({ world, progress, start, job, a, b, free, begun }) => {
    free(a);
    present.stagingMs = 86_400_000;
    await start();
    await begun(1);
    a.requeuedMs = () => 30_000;
    await world.pass(20_000);
    expect(await job()).toMatchObject({ state: 'queued', attempt: 2, detail: expect.stringMatching(/b: .*copied/) });
    await world.pass(200_000);
    expect([placesOf(progress), b.jobs.length <= 1, hasKeeper(world)]).toEqual([['a', 'a', 'a', 'a'], true, false]);
  }));

test('while a long attempt runs, the keeper only asks its cluster, and seldom', () =>
  moving(7, async ({ world, start, a, b, pods, free, begun }) => {
    free(a);
    a.attemptMs = () => 86_400_000;
    await start();
    await begun(1);
    await world.pass(200_000);
    const calls = [];
    for (const cluster of [a, b, pods]) cluster.onCall = (name) => calls.push(name);
    await world.pass(600_000);
    expect([new Set(calls), calls.length <= 70, hasKeeper(world)]).toEqual([new Set(['observe']), true, true]);
  }));

test('a keeper that lacks the secrets says so, and a later command that has them moves the job', () =>
  moving(3, async ({ world, progress, start, job, a, b, free, begun, killKeepers }) => {
    free(a);
    await start();
    await begun(1);
    free(b);
    killKeepers();
    await world.pass(10_000);
    await job({});
    await world.pass(10_000);
    expect(await job({})).toMatchObject({ state: 'queued', attempt: 2, detail: expect.stringContaining('TOKEN') });
    await world.pass(10_000);
    await job();
    await begun(2);
    expect(placesOf(progress)).toEqual(['a', 'b']);
  }));

test('after a void round the job goes on, also in the cluster that it had left', () =>
  moving(4, async ({ world, progress, start, job, a, b, free, begun, killKeepers }) => {
    free(a);
    await start();
    await begun(1);
    free(b);
    await world.pass(60_000, () => a.jobs[0].hasMoved);
    killKeepers();
    await world.pass(60_000);
    free(a);
    expect(await job()).toMatchObject({ state: 'queued', attempt: 2, exitCode: null });
    await begun(2);
    expect([placesOf(progress), [...progress.faults]]).toEqual([['a', 'a'], []]);
  }));

test('a place that is out of reach between two attempts is entered once it answers', () =>
  moving(5, async ({ world, progress, start, job, a, b, free, begun }) => {
    free(a);
    await start();
    await begun(1);
    free(b);
    b.isDown = true;
    await world.pass(60_000);
    expect((await job()).detail).toContain('b: Cannot reach b.');
    b.isDown = false;
    await begun(2);
    expect(placesOf(progress)).toEqual(['a', 'b']);
  }));

test('a job that waits for one that moves starts only after its last attempt', () =>
  moving(6, async ({ world, progress, start, a, b, free, begun }) => {
    free(a);
    await start();
    await begun(1);
    free(b);
    await world.pass(400);
    let attemptsThen = 0;
    a.onCall = (name, run) => {
      if (name !== 'submit' || run.entrant) return;
      attemptsThen = progress.steps;
      throw new SortieError('rejected', 'That is all that the test needs.');
    };
    await world.run((options) => submit({ on: 'a', command: ['true'], after: ['job'] }, options));
    await world.pass(120_000);
    expect(attemptsThen).toBe(ATTEMPTS);
  }));

test('with processes killed, replies lost, outages and cancels, it stays one job that loses no step', {
  timeout: 3_600_000,
}, async () => {
  const met = { moves: 0, cancels: 0, ends: 0 };
  for (let seed = 0; seed < SEEDS; seed++)
    await moving(seed, async ({ world, progress, start, job }) => {
      const { random } = world;
      const pick = (some) => some[Math.floor(random() * some.length)];
      const sometime = (what) => world.after(random() * 50_000, what);
      const anywhere = () => ({ machine: pick(['one', 'two']), env: ENV });
      const told = [];
      const look = async (options) => told.push(...(await list(options)));
      let cancelledAt = Number.POSITIVE_INFINITY;
      let wasCancelAsked = false;
      const stop = async (options) => {
        wasCancelAsked = true;
        if ((await cancel(['job'], options))[0].exitCode !== null) cancelledAt = world.now;
      };
      await start();
      world.odds = { crash: pick([0, 0.01, 0.05]), lostReply: pick([0, 0.05, 0.2]) };
      for (let count = 0; count < 15; count++) sometime(() => world.start(look, anywhere()));
      for (const cluster of world.clusters.values())
        sometime(() => {
          cluster.isDown = world.strikes('outage', 0.5);
          world.after(world.between(200, 15_000), () => Object.assign(cluster, { isDown: false }));
        });
      // So that two keepers have the job.
      sometime(() => [...world.locks.keys()].map((path) => path.includes('/keeper-') && world.locks.delete(path)));
      sometime(() => world.strikes('cancel', 0.35) && world.start(stop, anywhere()));
      await world.pass(50_000);
      world.odds = { crash: 0, lostReply: 0 };
      let last = await job();
      for (let rounds = 0; rounds < 60 && (rounds < 3 || last.exitCode === null || hasKeeper(world)); rounds++) {
        await world.pass(8000);
        await world.run(look, { env: ENV });
        last = await job();
      }

      const isWhole = progress.steps === ATTEMPTS;
      const places = last.stays.flatMap(({ cluster, firstAttempt, lastAttempt }) =>
        Array(lastAttempt - firstAttempt + 1).fill(cluster),
      );
      const broken = {
        'its state is untrue': last.state !== (isWhole ? 'succeeded' : wasCancelAsked && 'cancelled'),
        'it read as over before it was': told.some(({ exitCode, state }) => exitCode !== null && state !== last.state),
        'its attempts went back': told.some(({ attempt, stays }) => attempt < (stays.at(-1)?.firstAttempt ?? 1)),
        'it was listed as another job': told.some(({ id }) => id !== last.id),
        'an attempt started after its cancel': progress.attempts.some(({ at }) => at > cancelledAt),
        'its places are untrue': isWhole && String(places) !== String(placesOf(progress)),
        'something is left in a queue': [...world.clusters.values()].some(({ busy }) => busy.length),
        'the keeper never left': hasKeeper(world),
        'sortie crashed': world.bugs.length || world.log.some((line) => /\n +at /.test(line)),
      };
      const faults = [...progress.faults, ...Object.keys(broken).filter((promise) => broken[promise])];
      expect(faults, `seed ${seed}\n${world.bugs}\n${world.log.slice(-60).join('\n')}`).toEqual([]);
      met.moves += Number(last.stays.length > 1);
      met.cancels += Number(last.state === 'cancelled');
      met.ends += Number(isWhole);
    });
  for (const [path, count] of Object.entries(met)) expect(count, path).toBeGreaterThan(0);
});
