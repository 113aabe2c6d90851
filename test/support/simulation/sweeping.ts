import { cancel, list, status, submit } from '../../../src/index.ts';
import { Ledger } from '../../../src/ledger/ledger.ts';
import { usePools } from './pool.ts';

const FAULTY_MS = 40_000;
const ENV = { TOKEN: 'secret' };

export const upTo = (count) => [...Array(count).keys()];

export function sweepOf(count, on, rest = {}) {
  return { name: 'job', on, sweep: [`n=1..${count}`], command: ['true', '{{n}}'], ...rest };
}

/** The sweep's own record, as it is stored. */
export function storedSweep(world) {
  return new Ledger(`${world.folder}/state`, () => {}).all().find(({ kind }) => kind === 'spread');
}

export function keepersOf(world) {
  return [...world.keepers.values()].map(({ process }) => process).filter(({ isAlive }) => isAlive);
}

/** Lets time pass until no keeper is left, and gives the job. */
export async function finished(world, id, mostMs = 3_600_000) {
  await world.pass(mostMs, () => !keepersOf(world).length);
  return world.run((options) => status(id, options));
}

/** Runs a sweep on three clusters amid faults, mends everything, and gives what breaks a promise. */
export async function playSweep(world) {
  const { random } = world;
  const pick = (some) => some[Math.floor(random() * some.length)];
  const anywhere = () => ({ machine: pick(['one', 'two']), env: ENV });
  const pools = usePools(world, { a: pick([2, 6]), b: pick([0, 1, 3]), c: pick([0, 2]) }, () =>
    world.between(500, 6000),
  );
  const [count, maxParallel] = [pick([2, 12, 30]), pick([undefined, undefined, 1, 2, 5])];
  if (world.strikes('refusal', 0.2)) pools.c.refusal = 'No such account.';
  const request = sweepOf(count, pick(['a,b,c', 'c,b,a']), { key: 'once', secret: ['TOKEN'], maxParallel });
  const clients = [world.start((options) => submit(request, options), anywhere())];
  const cancels = [];
  world.odds = { crash: pick([0, 0.01, 0.04]), lostReply: pick([0, 0.1, 0.3]) };
  const sometime = (what) => world.after(random() * FAULTY_MS, what);
  sometime(() => clients.push(world.start((options) => submit(request, options), anywhere())));
  for (const _ of upTo(8)) sometime(() => world.start(list, anywhere()));
  for (const pool of world.clusters.values()) {
    sometime(() => pool.resize(pick([0, 4])));
    sometime(() => {
      pool.isDown = world.strikes('outage', 0.5);
      world.after(world.between(200, 20_000), () => Object.assign(pool, { isDown: false }));
    });
  }
  // So that two keepers have the same job.
  sometime(() => {
    for (const path of world.locks.keys())
      if (path.includes('/keeper-') && world.strikes('lock lost', 0.7)) world.locks.delete(path);
    world.start(list, anywhere());
  });
  const stop = (task) => async (options) => {
    const [job] = await cancel([task === undefined ? 'job' : `job.${task}`], options);
    if (job.exitCode !== null) cancels.push({ task, at: world.now });
  };
  sometime(() => world.strikes('cancel', 0.15) && world.start(stop(undefined), anywhere()));
  const victim = world.strikes('task cancelled', 0.5) ? pick(upTo(count)) : undefined;
  if (victim !== undefined) sometime(() => world.start(stop(victim), anywhere()));
  await world.pass(FAULTY_MS);
  world.odds = { crash: 0, lostReply: 0 };
  await world.pass(20_000);
  for (const pool of world.clusters.values()) pool.resize(3);

  for (let rounds = 0; rounds < 60; rounds++) {
    const jobs = await world.run(list, { env: ENV });
    if (jobs.every(({ exitCode }) => exitCode !== null) && !keepersOf(world).length) break;
    await world.pass(5000);
  }
  const jobs = await world.run(list, { env: ENV });
  const record = storedSweep(world);
  const starts = [...world.clusters].flatMap(([name, { starts }]) => starts.map((start) => ({ ...start, name })));
  const job = jobs.find(({ id }) => id === starts[0]?.id);
  const startOf = ({ index }) => starts.find(({ task }) => task === index);
  const isTrue = (task) => task.state === (startOf(task)?.job.status.state ?? 'cancelled');
  const broken = {
    'a point ran twice': new Set(pools.started()).size < starts.length,
    'a point never ran':
      job && !record.cancelRequested && job.tasks.some((task) => task.index !== victim && !startOf(task)),
    'too many ran at once': pools.mostAtOnce > (maxParallel ?? count),
    'a job ran that the ledger lacks': starts.length && !job,
    'the sweep never ended': jobs.some(({ exitCode }) => exitCode === null) || (record && !record.spread.isSettled),
    'a state is untrue': job && !job.tasks.every(isTrue),
    'a cluster is untrue': job?.tasks.some((task) => startOf(task) && startOf(task).name !== task.cluster),
    'a task started after its cancel': cancels.some(({ task, at }) =>
      starts.some((start) => (task ?? start.task) === start.task && start.at > at),
    ),
    'something is left in a queue': pools.isBusy(),
    'a process never ended': [...clients, ...keepersOf(world)].some(({ isAlive }) => isAlive),
    'sortie crashed': world.bugs.length || world.log.some((line) => /\n +at /.test(line)),
  };
  const moves = record?.spread.shards.filter(({ acceptedAt, released }) => acceptedAt && released).length ?? 0;
  return { moves, broken: Object.keys(broken).filter((promise) => broken[promise]) };
}
