import { SortieError } from '../../../src/errors.ts';
import { publicId } from '../../../src/model/race.ts';
import { taskIds } from '../../../src/model/sweep.ts';
import { withTaskNews } from '../../../src/model/tasks.ts';
import { FakeCluster } from './cluster.ts';

const isOpen = ({ status }) => status.state === 'queued' || status.state === 'running';

/** A stand-in for a cluster that runs sweeps on a number of GPUs, in the order of their arrival. */
export class PoolCluster extends FakeCluster {
  /** How many tasks it starts at once. Those that run when it is lowered go on. */
  gpus = 4;
  /** The message with which it refuses every sweep. */
  refusal?: string;
  taskMs = (_task) => 10_000;
  fails = (_task) => false;
  /** Whether a task that starts now fails in its `setup`. */
  failsSetup = () => false;
  /** Whether its pods cannot start, so that all of its tasks show as starting. */
  isStuck = false;
  /** Called after each start. */
  onStart = () => {};
  /** By id. A sweep that was withdrawn before it came has no tasks. */
  readonly sweeps = new Map();

  get tasks() {
    return [...this.sweeps.values()].flatMap((tasks) => [...tasks.values()]);
  }

  get busy() {
    return this.tasks.filter(isOpen);
  }

  get running() {
    return this.tasks.filter(({ status }) => status.state === 'running');
  }

  resize(gpus) {
    this.gpus = gpus;
    this.schedule();
  }

  backendFor(process, env) {
    const backend = super.backendFor(process, env);
    const call = this.callsBy(process, env);
    const scheduler = {
      plan: ({ spec }) => ({ text: `only ${spec.sweep?.only}\n`, notes: [] }),
      hold: call('hold', () => {}),
      submit: call('submit', (run) => this.accept(run)),
      observe: call('observe', (runs) => runs.map((run) => this.report(run))),
      withdraw: call('withdraw', (run) => this.callOff(run)),
      cancel: call('cancel', (runs) => runs.map((run) => this.stop(run))),
      takeBack: call('takeBack', (run, tasks) => tasks.filter((task) => this.giveBack(run, task))),
    };
    return { ...backend, scheduler };
  }

  private accept(run) {
    if (this.refusal || this.sweeps.get(run.id)?.size === 0)
      throw new SortieError('rejected', this.refusal ?? 'Withdrawn.');
    const tasks = taskIds(run.spec).map((task) => [task, { run, task, status: { state: 'queued', attempt: 1 } }]);
    if (!this.sweeps.has(run.id)) this.sweeps.set(run.id, new Map(tasks));
    this.world.after(this.world.between(200, 1000), () => this.schedule());
    return { nativeId: run.id };
  }

  private schedule() {
    const { world } = this;
    let free = this.isStuck ? 0 : this.gpus - this.running.length;
    for (const sweep of this.sweeps.values()) {
      const tasks = [...sweep.values()];
      const running = tasks.filter(({ status }) => status.state === 'running').length;
      const slots = (tasks[0]?.run.spec.sweep.maxParallel ?? Number.POSITIVE_INFINITY) - running;
      for (const job of tasks
        .filter(({ status }) => status.state === 'queued')
        .slice(0, Math.max(0, Math.min(free, slots)))) {
        free--;
        job.status = { state: 'running', attempt: 1, startedAt: world.time() };
        this.starts.push({ id: publicId(job.run), task: job.task, at: world.now, job });
        this.onStart();
        const ending = this.fails(job.task)
          ? { state: 'failed', reason: 'exit', commandCode: 3 }
          : { state: 'succeeded', commandCode: 0 };
        if (this.failsSetup()) world.after(1500, () => this.finish(job, { state: 'failed', reason: 'setup' }));
        else world.after(this.taskMs(job.task), () => this.finish(job, ending));
      }
    }
  }

  private finish(job, ending) {
    if (!isOpen(job)) return;
    const hasRun = job.status.state === 'running';
    job.status = { ...job.status, ...ending, endedAt: this.world.time() };
    job.endedAt = this.world.now;
    if (hasRun) this.world.after(100, () => this.schedule());
  }

  private report(run) {
    const tasks = this.sweeps.get(run.id);
    if (!tasks?.size) return { status: run.status, absent: true };
    const stuck = { state: 'starting', attempt: 1, detail: 'Its image cannot be pulled: not found' };
    const news = [...tasks].map(([task, job]) => [task, this.isStuck && isOpen(job) ? stuck : job.status]);
    const status = withTaskNews(run, news, this.world.time());
    const stuckSince = this.isStuck ? run.submittedAt : undefined;
    return { status: { ...status, stuckSince }, placement: { nativeId: run.id } };
  }

  private callOff({ id }) {
    if (!this.sweeps.has(id)) this.sweeps.set(id, new Map());
    return this.sweeps.get(id).size ? { nativeId: id } : undefined;
  }

  private stop({ id, task }) {
    const own = [...(this.sweeps.get(id.split('.')[0])?.values() ?? [])];
    for (const job of own) if ((task ?? job.task) === job.task) this.finish(job, { state: 'cancelled' });
  }

  private giveBack({ id }, task) {
    const job = this.sweeps.get(id)?.get(task);
    if (job?.status.state === 'queued') this.finish(job, { state: 'cancelled', isTakenBack: true });
    // As on Kubernetes, where a task may be left out of the answer, and turn out to be taken back later.
    return job?.status.isTakenBack && !this.world.strikes('left out', this.world.odds.lostReply);
  }
}

/** Puts a pool in the place of each cluster of the world, with these numbers of GPUs, and gives them with what they did. */
export function usePools(world, gpus: Record<string, number>, taskMs = (_task) => 10_000) {
  world.clusters.clear();
  const pools = Object.entries(gpus).map(([name, count]) => {
    const pool = Object.assign(new PoolCluster(world, name), { gpus: count, taskMs });
    world.clusters.set(name, pool);
    pool.onStart = () => {
      all.mostAtOnce = Math.max(all.mostAtOnce, pools.flatMap(({ running }) => running).length);
    };
    return pool;
  });
  const all = {
    ...Object.fromEntries(world.clusters),
    mostAtOnce: 0,
    /** The task of each start, ascending. */
    started: () => pools.flatMap(({ starts }) => starts.map(({ task }) => task)).sort((a, b) => a - b),
    shards: () => pools.flatMap(({ sweeps }) => [...sweeps.values()].filter(({ size }) => size)).length,
    lastEnd: () => Math.max(...pools.flatMap(({ starts }) => starts.map(({ job }) => job.endedAt))),
    isBusy: () => pools.some(({ busy }) => busy.length),
  };
  return all;
}
