import { setImmediate as settle } from 'node:timers/promises';
import { Context } from '../../../src/engine/context.ts';
import { Reconciler } from '../../../src/engine/reconcile/reconciler.ts';
import { interrupted } from '../../../src/system/time.ts';
import { FakeCluster } from './cluster.ts';

const START = Date.parse('2030-01-01T00:00:00Z');
const NEVER = new Promise<never>(() => {});

/** A generator of numbers in [0, 1) that a seed decides. */
export function seeded(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/**
 * A stand-in for all around the engine: time, processes, locks and clusters. Only the state folder is real.
 * Time passes only when every process waits, and a process that is killed never gets past its next wait.
 */
export class Simulation {
  now = 0;
  /** The chance of each fault, at each point where it can happen. */
  odds = { crash: 0, lostReply: 0 };
  readonly clusters = new Map<string, FakeCluster>();
  /** How often each fault has happened. */
  readonly faults: Record<string, number> = {};
  readonly log: string[] = [];
  /** Errors that the engine did not expect. */
  readonly bugs: unknown[] = [];
  readonly locks = new Map<string, { owner: Process; token: string }>();
  /** By machine. Several machines share the state folder, as login nodes do. */
  readonly keepers = new Map<string, { process: Process; reconciler: Reconciler }>();
  readonly watchers = new Set<() => void>();
  readonly folder: string;
  readonly random: () => number;
  private timers: { at: number; fire: () => void }[] = [];

  constructor(folder, random, names = ['a', 'b', 'pods']) {
    this.folder = folder;
    this.random = random;
    for (const name of names) this.clusters.set(name, new FakeCluster(this, name));
  }

  between(least, most) {
    return least + this.random() * (most - least);
  }

  strikes(fault, odds) {
    if (this.random() >= odds) return false;
    this.faults[fault] = (this.faults[fault] ?? 0) + 1;
    return true;
  }

  time(at = this.now) {
    return new Date(START + at).toISOString();
  }

  /** Gives a function that calls it off. */
  after(milliseconds, fire) {
    const timer = { at: this.now + milliseconds, fire };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      this.timers = this.timers.filter((other) => other !== timer);
    };
  }

  /** Lets this much time pass, or less if `isDone`. */
  async pass(milliseconds, isDone = () => false) {
    const end = this.now + milliseconds;
    for (await settle(); !isDone(); await settle()) {
      const timer = this.timers[0];
      this.now = Math.min(end, timer?.at ?? end);
      if (!timer || timer.at > end) return;
      this.timers.shift();
      timer.fire();
    }
  }

  /** Starts a command. `work` gets the options for the library. */
  start(work, { machine = 'one', env = {} } = {}) {
    const process = new Process(this, machine, 'command');
    work({ ...process.options(), env: { ...process.options().env, ...env } })
      .then(
        (result) => Object.assign(process, { result }),
        (error) => Object.assign(process, { error }).error.name === 'SortieError' || this.bugs.push(error),
      )
      .finally(() => process.exit());
    return process;
  }

  /** Runs a command to its end, and gives its result. */
  async run(work, surroundings?) {
    const process = this.start(work, surroundings);
    await this.pass(600_000, () => !process.isAlive);
    if (process.error) throw process.error;
    return process.result;
  }

  brief(machine, briefing) {
    const running = this.keepers.get(machine);
    if (running?.process.isAlive) return running.reconciler.take(briefing);
    const process = new Process(this, machine, 'keeper');
    const reconciler = new Reconciler(new Context(process.options()), (line) =>
      this.log.push(`${this.time()} ${line}`),
    );
    this.keepers.set(machine, { process, reconciler });
    reconciler.take(briefing);
    reconciler
      .run(() => false)
      .catch((error) => this.bugs.push(error))
      .finally(() => process.exit());
  }
}

export class Process {
  isAlive = true;
  result;
  error;
  readonly world: Simulation;
  readonly machine: string;
  readonly role: string;

  constructor(world, machine, role) {
    this.world = world;
    this.machine = machine;
    this.role = role;
  }

  exit() {
    this.isAlive = false;
  }

  sleep(milliseconds, signal?) {
    if (!this.isAlive) return NEVER;
    return new Promise<void>((resolve, reject) => {
      if (signal?.aborted) return reject(interrupted());
      const onAbort = () => {
        callOff();
        if (this.isAlive) reject(interrupted());
      };
      const callOff = this.world.after(milliseconds, () => {
        signal?.removeEventListener('abort', onAbort);
        if (this.isAlive) resolve();
      });
      signal?.addEventListener('abort', onAbort, { once: true });
    });
  }

  /** A wait next to a change of the ledger or of a cluster, which is where a crash matters. */
  step(milliseconds, signal?) {
    if (this.isAlive && this.world.strikes(`${this.role} killed`, this.world.odds.crash)) this.exit();
    return this.sleep(milliseconds, signal);
  }

  options() {
    const { world } = this;
    const clusters = [...world.clusters.keys()].map((name) => [name, { type: 'slurm', ssh: name, poll: '2s' }]);
    return {
      cwd: world.folder,
      env: { HOME: world.folder, SORTIE_HOME: `${world.folder}/state` },
      config: { clusters: Object.fromEntries(clusters), defaults: { sync: 'none', workdir: '/work' } },
      runtime: {
        clock: {
          now: () => START + world.now,
          time: () => world.time(),
          elapsed: () => world.now,
          sleep: (milliseconds, signal) => this.sleep(milliseconds, signal),
        },
        lockAt: (path) => this.lockAt(path),
        watchFolder(_, onChange) {
          world.watchers.add(onChange);
          return () => world.watchers.delete(onChange);
        },
        openBackend: async ({ name }) => world.clusters.get(name).backendFor(this),
        brief: async (_, briefing) => {
          await this.step(1);
          world.brief(this.machine, structuredClone(briefing));
        },
      },
    };
  }

  private lockAt(path) {
    const { locks, watchers, random } = this.world;
    const holder = () => (locks.get(path)?.owner.isAlive ? locks.get(path).token : undefined);
    const take = () => {
      if (holder()) return undefined;
      const mine = { owner: this, token: String(random()) };
      locks.set(path, mine);
      return { release: () => locks.get(path) === mine && locks.delete(path) };
    };
    const hold = async (work, signal) => {
      // The engine asks for a query's lock far more often than it changes anything.
      if (!path.includes('/query-')) await this.step(0);
      for (; ; await this.sleep(20, signal)) {
        const lock = take();
        if (!lock) continue;
        try {
          return await work();
        } finally {
          lock.release();
          if (path.includes('/record-')) for (const onChange of watchers) onChange();
        }
      }
    };
    return { holder, try: take, hold, takeTurn: hold };
  }
}
