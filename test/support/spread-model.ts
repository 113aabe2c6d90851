import { Unconfirmed } from '../../src/backends/backend.ts';
import { place } from '../../src/engine/spread/balance.ts';
import { conclude } from '../../src/engine/spread/conclude.ts';
import { recall } from '../../src/engine/spread/recall.ts';
import { sendShard } from '../../src/engine/spread/send.ts';
import { voidShard } from '../../src/engine/spread/void.ts';
import { SortieError } from '../../src/errors.ts';
import { apply } from '../../src/model/apply.ts';
import { isUndelivered, ownedBy, shardStates } from '../../src/model/shards.ts';
import { isFinal } from '../../src/model/status.ts';
import { taskIds } from '../../src/model/sweep.ts';
import { withTaskNews } from '../../src/model/tasks.ts';
import { union } from '../../src/text/range-sets.ts';
import { formatRanges, parseRanges } from '../../src/text/ranges.ts';
import { seeded } from './race-model.ts';

const NOW = '2030-01-01T00:00:00.000Z';
const FAULTY_STEPS = 500;
const MOST_STEPS = 20_000;
const STATUSES = {
  queued: { state: 'queued' },
  running: { state: 'running', startedAt: NOW },
  done: { state: 'succeeded', startedAt: NOW, commandCode: 0 },
  takenBack: { state: 'cancelled' },
};

/**
 * The real steps of moving tasks, taken by several clients over modelled clusters, in an order that the seed chooses.
 * It recalls tasks at random, as no promise may depend on the policy. `flaws` break one rule each.
 */
export class SpreadModel {
  /** The task of each start. */
  readonly starts = [];
  mostAtOnce = 0;
  hasFaults = true;
  readonly met = new Set();
  private readonly records = new Map();
  /** What the clusters have, by a shard's id: its `slots` and the phase of each task, or nothing if it is withdrawn. */
  private readonly arrays = new Map();
  private readonly locks = new Map();
  private readonly paused = [];
  /** Requests that got no reply, and have yet to arrive. */
  private readonly late = [];

  constructor(seed, flaws = {}) {
    this.random = seeded(seed);
    this.flaws = flaws;
    this.count = 3 + Math.floor(this.random() * 6);
    this.limit = this.pick([undefined, 1, 2, 3]);
    const axes = [{ keys: ['n'], rows: Array.from({ length: this.count }, (_, n) => [String(n)]) }];
    const spec = { name: 'job', command: { kind: 'argv', argv: [] }, sweep: { axes, maxParallel: this.limit } };
    const lanes = ['a', 'b', 'c'].map((name) => ({ name, cluster: { name, type: 'slurm' }, spec }));
    const spread = { lanes, excluded: [], shards: [], loose: formatRanges(taskIds(spec)) };
    this.records.set('job', {
      ...lanes[0],
      kind: 'spread',
      id: 'job',
      status: { state: 'queued', attempt: 1 },
      spread,
    });
  }

  /** Whether a shard that was recorded as never sent has turned up, and could not be withdrawn. */
  get hasStray() {
    return this.sweep.spread.shards.some(({ id, acceptedAt }) => acceptedAt && this.records.get(id).removed);
  }

  get sweep() {
    return this.records.get('job');
  }

  async run() {
    for (let clients = 0; clients < 3; clients++) this.client();
    for (let steps = 0; steps < MOST_STEPS && !isFinal(this.sweep.status.state); steps++) {
      this.hasFaults = steps < FAULTY_STEPS;
      if (this.random() < (this.hasFaults ? 0.06 : 0.3)) this.advanceClusters();
      else {
        const [next] = this.paused.splice(Math.floor(this.random() * this.paused.length), 1);
        if (this.hasFaults && this.random() < 0.02) this.kill(next.client);
        else next?.resume();
        for (let turns = 0; turns < 25; turns++) await null;
      }
    }
    // Whatever is still on its way, or queued, gets its turn with no client left.
    for (let steps = 0; steps < 200; steps++) this.advanceClusters();
  }

  private pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  private kill(client) {
    this.met.add('a client died');
    for (const [name, holder] of this.locks) if (holder === client) this.locks.delete(name);
    this.client();
  }

  private advanceClusters() {
    if (this.random() < 0.2) this.late.shift()?.();
    const running = (tasks) => [...tasks.values()].filter((phase) => phase === 'running').length;
    const all = [...this.arrays.values()].filter(Boolean);
    const moves = all.flatMap(({ tasks, slots = this.count }) =>
      [...tasks].flatMap(([task, phase]) =>
        phase === 'running' || (phase === 'queued' && running(tasks) < slots) ? { tasks, task, phase } : [],
      ),
    );
    const { tasks, task, phase } = this.pick(moves) ?? {};
    tasks?.set(task, phase === 'queued' ? 'running' : 'done');
    if (phase === 'queued') this.starts.push(task);
    this.mostAtOnce = Math.max(
      this.mostAtOnce,
      all.reduce((sum, array) => sum + running(array.tasks), 0),
    );
  }

  private accept(run) {
    const tasks = new Map(taskIds(run.spec).map((task) => [task, 'queued']));
    if (!this.arrays.has(run.id)) this.arrays.set(run.id, { tasks, slots: run.spec.sweep.maxParallel });
    if (!this.arrays.get(run.id)) throw new SortieError('rejected', 'It was withdrawn.');
    return { nativeId: run.id };
  }

  private schedulerFor(pause) {
    const { flaws, arrays } = this;
    const strikes = (odds) => this.hasFaults && this.random() < odds;
    /** The request may be lost, or its reply. */
    const call = async (effect, lost = new SortieError('unreachable', 'No reply.')) => {
      await pause();
      if (strikes(0.1)) throw lost;
      const result = effect();
      await pause();
      if (strikes(0.1)) throw lost;
      return result;
    };
    const arrive = (run) => () => arrays.has(run.id) || this.accept(run);
    const report = (run) => {
      if (!arrays.get(run.id)) return { status: run.status, absent: true };
      const news = [...arrays.get(run.id).tasks].map(([task, phase]) => [task, { attempt: 1, ...STATUSES[phase] }]);
      return { status: withTaskNews(run, news, NOW), placement: { nativeId: run.id } };
    };
    return {
      plan: () => ({ text: '', notes: [] }),
      submit: async (run) => {
        if (!strikes(0.25)) return call(() => this.accept(run), new Unconfirmed('No reply.'));
        this.late.push(arrive(run));
        this.met.add('a request came late');
        await pause();
        // A login that runs out half-way ends the submission with no withdrawal.
        throw strikes(0.5) ? new Unconfirmed('No reply.') : new SortieError('login', 'The login ran out.');
      },
      observe: (runs) => call(() => runs.map(report)),
      withdraw: ({ id }) =>
        call(() => {
          if (!arrays.has(id) && !flaws.withdrawalLeavesNoMark) arrays.set(id, undefined);
          return arrays.get(id) && { nativeId: id };
        }),
      takeBack: ({ id }, asked) =>
        call(() => {
          const { tasks } = arrays.get(id);
          const fresh = asked.filter((task) => tasks.get(task) === 'queued');
          for (const task of fresh) tasks.set(task, 'takenBack');
          if (fresh.length) this.met.add('tasks were taken back');
          if (flaws.needsNoProof) return asked;
          return flaws.takeBackForgets ? fresh : asked.filter((task) => tasks.get(task) === 'takenBack');
        }),
    };
  }

  private write(known, given) {
    const { flaws } = this;
    const current = this.records.get(known.id);
    const shares = given.shares?.map((share) => ({ ...share, slots: this.limit }));
    const event = flaws.ignoresHeldSlots && shares ? { ...given, shares } : given;
    let changed = apply(current, event, NOW);
    if (flaws.trustsEveryRefusal && event.type === 'never-ran') changed = { ...changed, straysUntil: undefined };
    if (flaws.freesTwice && event.type === 'shard-void') {
      const { tasks } = current.spread.shards.find(({ id }) => id === event.id);
      changed = { ...changed, spread: { ...changed.spread, loose: union(changed.spread.loose, tasks) } };
    }
    this.records.set(known.id, changed);
    return changed;
  }

  private contextFor(client) {
    const pause = () => new Promise((resume) => this.paused.push({ client, resume }));
    const scheduler = this.schedulerFor(pause);
    const hold = async (name, work) => {
      do await pause();
      while (this.locks.has(name) && !this.flaws.hasNoLock);
      this.locks.set(name, client);
      try {
        return await work();
      } finally {
        this.locks.delete(name);
      }
    };
    const context = {
      pause,
      scheduler,
      places: {},
      clock: { time: () => NOW, elapsed: () => 0, sleep: pause },
      ledger: {
        related: (_, { id }) => this.records.get(id),
        reread: ({ id }) => this.records.get(id),
        add: (record) => this.records.set(record.id, record),
        apply: (known, event) => pause().then(() => this.write(known, event)),
      },
      lock: (_, name) => ({ hold: (work) => hold(name, work) }),
      backend: async () => ({ scheduler, connection: { connect: pause } }),
      survey: async (cluster) => cluster,
      reportingTo: () => context,
      briefKeeper: async () => {},
      note: () => {},
    };
    return context;
  }

  /** Each turn goes by a reading that may be out of date by the time that it acts. */
  private async client() {
    const context = this.contextFor({});
    for (;;) {
      const { sweep } = this;
      const steps = [
        () => place(context, sweep),
        () => conclude(context, sweep),
        ...sweep.spread.lanes.flatMap(({ refusal }, lane) =>
          refusal ? () => context.ledger.apply(sweep, { type: 'lane-recovered', lane }) : [],
        ),
        ...shardStates(context.ledger, sweep).flatMap((state) => this.stepsFor(context, sweep, state)),
      ];
      await context.pause();
      await this.pick(steps)().catch((error) => {
        if (!(error instanceof SortieError)) throw error;
      });
    }
  }

  private stepsFor(context, sweep, state) {
    const { shard, run } = state;
    const { id } = shard;
    const { ledger } = context;
    if (isUndelivered(state)) return [() => voidShard(context, sweep, id)];
    if (!run) {
      const send = () => sendShard({ context, secrets: {} }, sweep, id);
      return ownedBy(shard) ? [send, send, () => voidShard(context, sweep, id)] : [];
    }
    if (run.placement && !shard.acceptedAt) return [() => ledger.apply(sweep, { type: 'shard-accepted', id })];
    const steps = shard.recall ? [() => recall(context, sweep, id)] : [];
    if (isFinal(run.status.state)) return steps;
    const tasks = formatRanges(parseRanges(ownedBy(shard)).filter(() => this.random() < 0.6));
    const begin = {
      type: 'recall-begun',
      known: sweep.spread.shards.length,
      id,
      recall: { tasks, to: this.pick([0, 1, 2]) },
    };
    if (shard.acceptedAt && tasks && this.hasFaults) steps.push(() => ledger.apply(sweep, begin));
    return [...steps, () => this.query(context, run)];
  }

  /** As `refresh` does it. */
  private async query({ ledger, scheduler, lock }, run) {
    if (!run.placement && this.locks.has(run.id)) return;
    const [{ absent, ...seen }] = await scheduler.observe([run]);
    if (!absent) return ledger.apply(run, { type: 'observed', askedAt: NOW, ...seen });
    await lock('send', run.id).hold(async () => {
      const { placement, status } = ledger.reread(run);
      if (!placement && !isFinal(status.state))
        await ledger.apply(run, { type: 'withdrawn', placement: await scheduler.withdraw(run) });
    });
  }
}
