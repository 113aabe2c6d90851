import { Unconfirmed } from '../../../src/backends/backend.ts';
import { SortieError } from '../../../src/errors.ts';
import { publicId } from '../../../src/model/race.ts';
import { taskCount } from '../../../src/model/sweep.ts';
import { withTaskNews } from '../../../src/model/tasks.ts';

const WITHDRAWN = 'withdrawn';
const GATE_MS = 4000;
/** How many tasks of one sweep the scheduler takes at a time. */
const SUBMIT_LIMIT = 2;
const isOver = ({ status }) => !['queued', 'starting', 'running'].includes(status.state);

/**
 * A stand-in for a scheduler with its disk, which keeps the promises of `Backend` and no more.
 * A command is `true` or `false`. The cluster `pods` has no disk for a race's claim.
 */
export class FakeCluster {
  isDown = false;
  /** How long a call hangs while it is down. */
  timeoutMs = 0;
  /** A variable without which a process cannot log in. */
  loginVariable?: string;
  /** Every start of a command. */
  readonly starts = [];
  /** All that the scheduler has accepted, duplicates too. A sweep has one for each task. */
  readonly jobs = [];
  readonly claims = new Map();
  /** Called with each call's name and arguments, and with the caller's `process` and `env` as `this`. It may throw. */
  onCall = (..._) => {};
  queuedMs = () => this.world.between(0, 5000);
  private readonly cancelled = new Set();
  private readonly world;
  private readonly name;

  constructor(world, name) {
    this.world = world;
    this.name = name;
  }

  get busy() {
    return this.jobs.filter((job) => !isOver(job));
  }

  /** Takes a claim unless it has an owner, and gives its owner. */
  claim(name, owner) {
    if (!this.claims.has(name)) this.claims.set(name, owner);
    return this.claims.get(name);
  }

  /** Gives a function that makes a backend's method of an effect on this cluster. */
  callsBy(process, env) {
    return (name, effect) =>
      (...args) =>
        this.call(process, name, () => {
          if (this.loginVariable && !env[this.loginVariable]) throw new SortieError('login', 'No login.');
          this.onCall.call({ process, env }, name, ...args);
          return effect(...args);
        });
  }

  backendFor(process, env) {
    const call = this.callsBy(process, env);
    const look = call('look', (run) => this.gateOf(run));
    return {
      supports: { keepsFiles: true, checksOutGit: true, lagSeconds: 0 },
      connection: { connect: call('connect', () => {}) },
      secrets: {},
      scheduler: {
        plan: () => ({ text: '', notes: [] }),
        submit: call('submit', (run) => (run.spec.sweep ? this.offer(run) : { nativeId: this.enqueue(run).nativeId })),
        sendRest: call('sendRest', (sweep) => this.offer(sweep)),
        observe: call('observe', (runs) =>
          runs.map((run) =>
            this.observe(
              run,
              call('cancel', (job) => this.end(job, 'cancelled')),
            ),
          ),
        ),
        withdraw: call('withdraw', (run) => this.withdraw(run)),
        cancel: call('cancel', (runs) => runs.map((run) => this.cancel(run))),
      },
      gates: {
        look,
        async *watch(run, signal) {
          for (; ; await process.sleep(500, signal)) yield await look(run);
        },
        open: call('open', (run) => this.open(run)),
        keepOpen: async () => true,
        discard: call('discard', () => {}),
        claim: this.name === 'pods' ? undefined : call('claim', (_, name, candidate) => this.claim(name, candidate)),
      },
    };
  }

  /** A request that is on its way arrives even if its sender dies, and one that got no reply may arrive much later. */
  private async call(process, name, effect) {
    const { world } = this;
    const isPolling = name === 'look' || name === 'observe';
    await (isPolling ? process.sleep(0) : process.step(0));
    if (this.isDown && this.timeoutMs) await process.sleep(this.timeoutMs);
    if (this.isDown) throw new SortieError('unreachable', `Cannot reach ${this.name}.`);
    // A submission is one call among many, and the one whose reply matters most.
    const isLost = !isPolling && world.strikes('reply lost', world.odds.lostReply * (name === 'submit' ? 2 : 1));
    const isLate = isLost && name === 'submit' && world.strikes('request late', 0.5);
    const takesMs = world.between(5, 60);
    let outcome = {};
    world.after(isLate ? world.between(1000, 12_000) : takesMs, () => {
      try {
        outcome = { value: effect() };
      } catch (error) {
        outcome = { error };
      }
    });
    await (isPolling ? process.sleep(2 * takesMs) : process.step(2 * takesMs));
    if (isLost) throw name === 'submit' ? new Unconfirmed('No reply.') : new SortieError('unreachable', 'No reply.');
    if ('error' in outcome) throw outcome.error;
    return outcome.value;
  }

  private enqueue(run, task?) {
    const job = {
      run,
      task,
      nativeId: String(this.jobs.length + 1),
      gate: 'away',
      status: { state: 'queued', attempt: 1 },
    };
    this.jobs.push(job);
    this.world.after(this.queuedMs(), () => isOver(job) || this.begin(job));
    return job;
  }

  /** What the runner does. */
  private begin(job) {
    const { id, entrant } = job.run;
    if (job.task === undefined && this.claim(id, job.nativeId) !== job.nativeId) return this.end(job, 'cancelled');
    job.status = { state: 'starting', attempt: 1 };
    if (!entrant || (entrant.claim && this.claim(entrant.claim, id) === id)) return this.launch(job);
    const leave = () => this.end(Object.assign(job, { gate: 'expired' }), 'failed', { reason: 'rejected' });
    if (entrant.claim) return leave();
    job.gate = 'waiting';
    this.world.after(GATE_MS, () => job.gate === 'waiting' && leave());
  }

  private launch(job) {
    const { world } = this;
    const commandCode = job.run.spec.command.argv[0] === 'true' ? 0 : 1;
    job.gate = 'passed';
    job.status = { state: 'running', attempt: 1, startedAt: world.time() };
    this.starts.push({ id: publicId(job.run), task: job.task, at: world.now, job });
    const ending = commandCode ? ['failed', { reason: 'exit', commandCode }] : ['succeeded', { commandCode }];
    world.after(world.between(0, 3000), () => this.end(job, ...ending));
  }

  private end(job, state?, rest = {}) {
    if (isOver(job)) return;
    job.status = { ...job.status, ...rest, state, endedAt: this.world.time() };
    job.endedAt = this.world.now;
  }

  private jobsOf({ id }) {
    return this.jobs.filter(({ run }) => run.id === id);
  }

  /** The one that has the claim, or else the likeliest to get it. */
  private ownOf(run) {
    const jobs = this.jobsOf(run);
    const owner = this.claims.get(run.id);
    return owner ? jobs.find(({ nativeId }) => nativeId === owner) : (jobs.find((job) => !isOver(job)) ?? jobs[0]);
  }

  private offer(sweep) {
    const mayTake = () => this.jobsOf(sweep).filter((job) => !isOver(job)).length < SUBMIT_LIMIT;
    if (this.claim(sweep.id, 'sweep') === WITHDRAWN) throw new SortieError('rejected', 'It was withdrawn.');
    while (!this.cancelled.has(sweep.id) && this.jobsOf(sweep).length < taskCount(sweep.spec) && mayTake())
      this.enqueue(sweep, this.jobsOf(sweep).length);
    return this.placementOf(sweep);
  }

  private placementOf(run) {
    if (!run.spec.sweep) return this.ownOf(run) && { nativeId: this.ownOf(run).nativeId };
    const arrays = this.jobsOf(run).map(({ nativeId, task }) => ({ nativeId, first: task, last: task }));
    return arrays[0] && { nativeId: arrays[0].nativeId, arrays };
  }

  private observe(run, cancel) {
    const placement = this.placementOf(run);
    const own = this.ownOf(run);
    const duplicate = !run.spec.sweep && this.jobsOf(run).find((job) => job !== own && !isOver(job));
    const repair = duplicate ? { what: 'cancel a duplicate', run: () => cancel(duplicate) } : undefined;
    if (!placement) return { status: run.status, absent: true, repair };
    if (!run.spec.sweep) return { status: own.status, placement, repair };
    const unsent = { state: this.cancelled.has(run.id) ? 'cancelled' : 'queued', attempt: 1 };
    const news = Array.from({ length: taskCount(run.spec) }, (_, task) => [
      task,
      this.jobsOf(run)[task]?.status ?? unsent,
    ]);
    return { status: withTaskNews(run, news, this.world.time()), placement };
  }

  private withdraw(run) {
    return this.claim(run.id, WITHDRAWN) === WITHDRAWN ? undefined : this.placementOf(run);
  }

  private cancel(run) {
    this.cancelled.add(run.id);
    // The mark of a cancel keeps a request that comes later from running.
    for (const job of this.jobsOf(run)) this.end(job, 'cancelled');
    this.claim(run.id, this.ownOf(run)?.nativeId ?? WITHDRAWN);
  }

  private gateOf(run) {
    return { at: this.ownOf(run)?.gate ?? 'away', instance: '' };
  }

  private open(run) {
    const job = this.ownOf(run);
    if (job?.gate === 'waiting' && !isOver(job)) this.launch(job);
    return this.gateOf(run);
  }
}
