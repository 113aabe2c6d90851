import { publicId } from '../../../src/model/race.ts';
import { FakeCluster } from './cluster.ts';

const isLive = ({ status }) => ['queued', 'starting', 'running'].includes(status.state);

/** What all of a world's clusters know of the one job that moves among them. */
export class Progress {
  /** Every attempt that has started: its number, its place and the steps that its checkpoint had. */
  readonly attempts = [];
  readonly faults = new Set<string>();
  /** By run: the checkpoint that was staged for it. */
  readonly staged = new Map();
  steps = 0;
  running = 0;
}

/** A `FakeCluster` whose runs make a step in each attempt and requeue, until the job has made `needed` attempts. */
export class MovingCluster extends FakeCluster {
  attemptMs = () => this.world.between(500, 5000);
  requeuedMs = () => this.world.between(0, 12_000);

  /** Whether a run that comes here fails in its setup. */
  isUnfit = false;

  constructor(world, name, progress, needed) {
    super(world, name);
    Object.assign(this, { progress, needed });
  }

  backendFor(process, env) {
    const backend = super.backendFor(process, env);
    const call = (name, effect) => (run, after, candidate) =>
      this.call(process, name, () => effect(this.ownOf(run), after, candidate));
    backend.gates.legs = {
      look: call('look', ({ started = 0, keptAfter = 0, hasMoved = false, isCancelled }) => {
        const wantsAnother = started > 0 && started < this.needed && !isCancelled;
        return { started, keptAfter, hasMoved, wantsAnother, showsEnd: true };
      }),
      claim: call('claim', (job, after, candidate) =>
        this.claimLeg(job, after, job.isCancelled ? job.run.id : candidate),
      ),
    };
    return backend;
  }

  /** The checkpoint in a run's folder. */
  savedBy(run) {
    return this.ownOf(run).saved;
  }

  claimLeg(job, after, candidate) {
    const owner = this.claim(`${job.run.id}/after-${after}`, candidate);
    if (owner === job.run.id) job.keptAfter = Math.max(job.keptAfter ?? 0, after);
    else job.hasMoved = true;
    return owner;
  }

  launch(job) {
    const { world, progress } = this;
    const { id, entrant } = job.run;
    job.saved ??= entrant.after ? progress.staged.get(id) : 0;
    job.started = (job.started ?? entrant.after ?? 0) + 1;
    job.gate = 'passed';
    job.status = { state: 'running', attempt: job.started, startedAt: world.time() };
    if (progress.running++) progress.faults.add('two attempts overlapped');
    if (job.saved !== progress.steps) progress.faults.add('a step was lost');
    if (job.started !== progress.attempts.length + 1) progress.faults.add('the attempts were miscounted');
    progress.attempts.push({ id: publicId(job.run), cluster: this.name, at: world.now });
    job.isRunning = true;
    if (this.isUnfit && entrant.after) {
      this.stopCommand(job);
      return this.end(job, 'failed', { reason: 'setup' });
    }
    world.after(this.attemptMs(), () => job.isRunning && this.endAttempt(job));
  }

  endAttempt(job) {
    this.stopCommand(job);
    job.saved = ++this.progress.steps;
    if (job.started === this.needed) return this.end(job, 'succeeded', { commandCode: 0 });
    job.status = { state: 'queued', attempt: job.started + 1 };
    this.world.after(this.requeuedMs(), () => {
      if (!isLive(job)) return;
      if (this.claimLeg(job, job.started, job.run.id) === job.run.id) this.launch(job);
      else this.end(job, 'cancelled');
    });
  }

  stopCommand(job) {
    if (job.isRunning) this.progress.running--;
    job.isRunning = false;
  }

  cancel(run) {
    for (const job of this.jobsOf(run)) {
      job.isCancelled = true;
      this.stopCommand(job);
    }
    super.cancel(run);
  }

  observe(run, cancel) {
    const seen = super.observe(run, cancel);
    return this.ownOf(run)?.hasMoved ? { ...seen, status: { ...seen.status, hasMoved: true } } : seen;
  }
}
