import { cancel, list, status, submit } from '../../../src/index.ts';
import type { Simulation } from './world.ts';

export const KINDS = ['plain', 'held', 'swept', 'raced'] as const;
const FAULTY_MS = 12_000;
const TASKS = 5;
const ENV = { TOKEN: 'secret' };

/** Submits a job of this kind amid faults, mends everything, and gives what breaks a promise. */
export async function play(world: Simulation, kind: (typeof KINDS)[number], { isFaulty = true } = {}) {
  const { random } = world;
  const pick = (some) => some[Math.floor(random() * some.length)];
  const anywhere = () => ({ machine: pick(['one', 'two']), env: ENV });
  const command = () => [pick(['true', 'true', 'false'])];
  // So that a held job falls due while there are faults.
  if (kind === 'held') world.clusters.get('b').queuedMs = () => 500;
  const first =
    kind === 'held'
      ? await world.run((options) => submit({ on: 'b', command: [random() < 0.85 ? 'true' : 'false'] }, options))
      : undefined;
  const request = {
    ...{ name: 'job', key: 'once', on: 'a', command: command(), secret: ['TOKEN'] },
    ...{
      plain: {},
      held: { after: [first?.id] },
      swept: { sweep: [`n=${[...Array(TASKS).keys()]}`], command: [...command(), '{{n}}'] },
      raced: { on: pick(['a,b', 'a,pods', 'pods,a,b', 'pods/x,pods/y']) },
    }[kind],
  };
  const clients = [world.start((options) => submit(request, options), anywhere())];
  const cancels = [];
  if (isFaulty) {
    world.odds = { crash: pick([0, 0.02, 0.1]), lostReply: pick([0, 0.1, 0.4]) };
    const sometime = (what) => world.after(random() ** 2 * FAULTY_MS, what);
    // The same key again, as a script that was killed would give it.
    sometime(() => clients.push(world.start((options) => submit(request, options), anywhere())));
    for (let count = 0; count < 3; count++) sometime(() => world.start(list, anywhere()));
    for (const cluster of world.clusters.values())
      sometime(() => {
        cluster.isDown = world.strikes('outage', 0.4);
        world.after(world.between(200, 8000), () => Object.assign(cluster, { isDown: false }));
      });
    // So that two keepers have the same job.
    sometime(() => {
      for (const path of world.locks.keys())
        if (path.includes('/keeper-') && world.strikes('lock lost', 0.5)) world.locks.delete(path);
      world.start(list, anywhere());
    });
    const stop = async (options) =>
      cancels.push(...(await cancel(['job'], options)).map((job) => ({ job, at: world.now })));
    sometime(() => world.strikes('cancel', 0.3) && world.start(stop, anywhere()));
    await world.pass(FAULTY_MS);
    world.odds = { crash: 0, lostReply: 0 };
  }

  // Requests that are late arrive by then.
  const quietAt = world.now + (isFaulty ? 13_000 : 0);
  const isIdle = () =>
    [...clients, ...[...world.keepers.values()].map(({ process }) => process)].every(({ isAlive }) => !isAlive);
  let jobs = [];
  for (let rounds = 0; rounds < 30; rounds++) {
    await world.pass(4000);
    const wasQuiet = world.now > quietAt && isIdle();
    jobs = await world.run(list, { env: ENV });
    if (wasQuiet && isIdle() && jobs.every(({ exitCode }) => exitCode !== null)) break;
  }
  for (const [index, { id, taskCount }] of jobs.entries())
    if (taskCount) jobs[index] = await world.run((options) => status(id, options));
  return { jobs, broken: audit(world, { jobs, first, clients, cancels, isIdle: isIdle() }) };
}

/** Compares the ledger with what really happened on the clusters. */
function audit(world, { jobs, first, clients, cancels, isIdle }) {
  const clusters = [...world.clusters.values()];
  const starts = clusters.flatMap(({ starts }) => starts);
  const own = starts.filter(({ id }) => id !== first?.id);
  const endOfFirst = starts.find(({ id }) => id === first?.id)?.job;
  const isTold = ({ state }, start) =>
    start ? state === start.job.status.state : state === 'cancelled' || state === 'failed';
  const isTrue = (job) =>
    (job.taskCount ? job.tasks : [job]).every((part) =>
      isTold(
        part,
        starts.find(({ id, task }) => id === job.id && task === part.index),
      ),
    );
  // A held job or a race whose keeper dies as it sends it may fail, and says so.
  const isOwed = (job) => job.nativeId && job.state !== 'cancelled' && !job.entrants.length;
  const broken = {
    'a command ran twice': new Set(own.map(({ task }) => task)).size < own.length,
    'a job ran that the ledger lacks': starts.some(({ id }) => !jobs.some((job) => job.id === id)),
    'a job never ended': jobs.some(({ exitCode }) => exitCode === null),
    'a state is untrue': !jobs.every((job) => job.exitCode === null || isTrue(job)),
    'an accepted job never ran': jobs
      .filter(isOwed)
      .some((job) => starts.filter(({ id }) => id === job.id).length < (job.taskCount || 1)),
    'a job ran before its turn':
      first && own.some(({ at }) => !(endOfFirst?.status.state === 'succeeded' && endOfFirst.endedAt <= at)),
    'a job started after its cancel': cancels.some(
      ({ job, at }) => job.exitCode !== null && own.some((start) => start.id === job.id && start.at > at),
    ),
    'a client was given a job that the ledger lacks': clients.some(
      ({ result }) => result && !jobs.some(({ id }) => id === result.id),
    ),
    'something is left in a queue': clusters.some(({ busy }) => busy.length),
    'a process never ended': !isIdle,
    'sortie crashed': world.bugs.length || world.log.some((line) => /\n +at /.test(line)),
  };
  return Object.keys(broken).filter((promise) => broken[promise]);
}
