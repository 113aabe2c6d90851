import { join } from 'node:path';
import { isKind, messageOf, SortieError } from '../../errors.ts';
import { claimName, isResting } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { makePrivateFolder } from '../../system/folders.ts';
import type { Lock } from '../../system/lock.ts';
import { Bell } from '../../system/time.ts';
import { asStorageError, type Context, clusterKey } from '../context.ts';
import type { Briefing } from '../keeper/socket.ts';
import { RealCourse } from '../race/course.ts';
import { currentRound } from '../race/protocol.ts';
import type { Action, View } from './action.ts';
import { KeptJob } from './kept-job.ts';
import { next } from './next.ts';
import { refresh } from './observe.ts';
import { perform } from './perform.ts';
import { Tasks } from './tasks.ts';

const TICK_MS = 250;
/** While only held jobs and long attempts wait and nothing changes, the pause is a tenth of the time since the last change, up to this. */
const SLOWEST_TICK_MS = 10_000;
const STOP_MS = 10_000;
/** These go on until `next` no longer asks for them. All others run to their end. */
const LASTING = /^(fetch|watch-gate|linger)\b/;
/** These come too often to be worth a line in the log, unless they fail. */
const ROUTINE =
  /^(recover|watch-gate|look-at-gate|look-at-holder|look-for-winner|decide|linger|provide-lanes|place|balance|try-lane)\b/;

interface Work {
  job: KeptJob;
  tasks: Tasks;
  lock: Lock;
}

/**
 * Asks `next` about each of its jobs, and carries out the actions side by side. All that matters is in the ledger,
 * so it may die at any moment. A job's lock only saves work: any number of reconcilers would agree.
 */
export class Reconciler {
  private readonly bell: Bell;
  private readonly works = new Map<string, Work>();
  /** One for each cluster, whichever jobs ask for it. */
  private readonly queries: Tasks;
  private changedAt = 0;

  constructor(
    private readonly context: Context,
    private readonly log: (text: string) => void,
  ) {
    this.bell = new Bell(context.clock);
    this.queries = new Tasks(context.clock, (_, error, failures) => {
      if (failures === 1 && !isKind(error, 'interrupted')) log(`A query failed: ${messageOf(error)}`);
    });
  }

  /** Takes those of these jobs that no keeper has. The submission's own briefing replaces any other. */
  take(briefing: Briefing): void {
    for (const ref of briefing.jobs) {
      const log = (text: string): void => this.log(`${ref.id}: ${text}`);
      const earlier = this.works.get(ref.id);
      if (earlier && (earlier.job.memory.isOriginal || !briefing.secrets)) continue;
      try {
        if (earlier) this.leave(earlier);
        const record = this.context.ledger.related(ref, ref);
        if (!record) continue;
        const job = new KeptJob(this.context, record, briefing, log, () => this.bell.ring());
        const lock = this.context.lock('keeper', ref.id).try();
        if (!lock) continue;
        const tasks = new Tasks(this.context.clock, (name, error, failures) => {
          if (failures) void this.fail(job, name, error, failures);
          this.bell.ring();
        });
        this.works.set(ref.id, { job, tasks, lock });
        log(`Taken (${record.kind}).`);
        this.noteChange();
      } catch (error) {
        log(`It could not be taken: ${messageOf(error)}`);
      }
    }
  }

  /** Goes on until no job is left and `mustStay` gives false, or until the context's signal fires. */
  async run(mustStay: () => boolean): Promise<void> {
    const { signal, runtime, places } = this.context;
    makePrivateFolder(join(places.home, 'jobs'));
    const stopWatching = runtime.watchFolder(join(places.home, 'jobs'), () => this.noteChange());
    try {
      while (true) {
        for (const work of [...this.works.values()])
          await this.step(work).catch((error) => this.fail(work.job, 'next', error, 1));
        if (!this.works.size && !mustStay()) return;
        await this.bell.wait(this.pauseMs(), signal);
      }
    } finally {
      stopWatching();
    }
  }

  /** Leaves every job. One that was on its way gets a moment to be held again, or it would count as cut off. */
  async stop(): Promise<void> {
    const { clock } = this.context;
    const works = [...this.works.values()];
    for (const work of works) this.leave(work);
    const deadline = clock.elapsed() + STOP_MS;
    while (works.some(({ tasks }) => tasks.isRunning('send')) && clock.elapsed() < deadline) await clock.sleep(20);
  }

  private async step(work: Work): Promise<void> {
    const { job, tasks } = work;
    const { context, memory } = job;
    const { ledger, clock } = context;
    if (job.left.signal.aborted) return this.leave(work);
    // `next` would go by a record that is about to change.
    if (tasks.isRunning('record')) return;
    if (job.record.kind === 'race')
      memory.claim = claimName(job.record.id, await currentRound(new RealCourse(context, job.record)));
    const record = ledger.related(job.record, job.record);
    if (!record) return this.leave(work);
    job.record = record;
    const view: View = {
      memory,
      related: (known, ref) => ledger.related(known, ref),
      holder: (kind, id) => context.lock(kind, id).holder(),
      isBusy: (type, entrant) => tasks.isRunning(entrant ? `${type} ${entrant}` : type),
    };
    const actions = next(record, view, clock.elapsed());
    const names = actions.map(nameOf);
    tasks.stopWhere((name) => LASTING.test(name) && !names.includes(name));
    const notes = actions.filter((action) => action.type === 'record' || action.type === 'leave');
    if (notes.length) tasks.ensure('record', () => this.record(job, notes));
    for (const action of actions) {
      if (action.type === 'observe') {
        this.queries.ensure(clusterKey(action.run.cluster), () => this.query(work, action.run), TICK_MS / 2);
      } else if (!notes.includes(action)) {
        const name = nameOf(action);
        const start = (signal: AbortSignal): Promise<unknown> => {
          if (!ROUTINE.test(name)) context.note(name);
          return perform(LASTING.test(name) ? context.alsoStoppedBy(signal) : context, job, action);
        };
        tasks.ensure(name, start, action.type === 'decide' ? 0 : TICK_MS);
      }
    }
  }

  /** The first job that asks lends its environment. That may be what lacks the login, so after a failure it goes last. */
  private async query(work: Work, run: RunRecord): Promise<void> {
    const { context, record } = work.job;
    const hasAnswered = await refresh(context, [run], Math.max(run.cluster.pollSeconds * 1000, this.pauseMs() * 0.9));
    if (hasAnswered || this.works.get(record.id) !== work) return;
    this.works.delete(record.id);
    this.works.set(record.id, work);
  }

  /** In order, as a later one may rest on an earlier. */
  private async record({ context, left }: KeptJob, actions: Action[]): Promise<void> {
    for (const action of actions) {
      if (action.type !== 'record') return left.abort();
      await context.ledger.apply(action.job, action.event);
      const { type, ...facts } = action.event;
      if (type !== 'caught-up') context.note(`${type} ${action.job.id} ${JSON.stringify(facts)}`);
    }
  }

  private leave({ job, lock }: Work): void {
    job.left.abort();
    lock.release();
    this.works.delete(job.record.id);
    job.context.note('Left.');
  }

  /** A setback is tried again. A fault of this machine's disk is too, and a fault of sortie's own ends the work on that job alone. */
  private async fail(job: KeptJob, name: string, error: unknown, failures: number): Promise<void> {
    if (job.left.signal.aborted || isKind(error, 'interrupted')) return;
    const known = error instanceof SortieError ? error : asStorageError(error);
    const message = known?.message ?? String((error as Error)?.stack ?? error);
    if (failures === 1 || !known) job.context.note(`${name} failed: ${message}`);
    // Commands that wait for the job tell of it.
    if (known !== error) await job.context.ledger.apply(job.record, { type: 'keeper-failed', message }).catch(() => {});
    if (!known || name === 'next') job.left.abort();
  }

  private noteChange(): void {
    this.changedAt = this.context.clock.elapsed();
    this.bell.ring();
  }

  private pauseMs(): number {
    const isQuiet = [...this.works.values()].every(
      ({ job }) => job.record.kind === 'held' || (job.record.kind === 'race' && isResting(job.record.race)),
    );
    const quietMs = isQuiet ? this.context.clock.elapsed() - this.changedAt : 0;
    return Math.min(SLOWEST_TICK_MS, Math.max(TICK_MS, quietMs / 10));
  }
}

function nameOf(action: Action): string {
  const subject =
    'subject' in action
      ? action.subject
      : 'run' in action
        ? action.run.id
        : 'entrant' in action
          ? action.entrant
          : undefined;
  return subject ? `${action.type} ${subject}` : action.type;
}
