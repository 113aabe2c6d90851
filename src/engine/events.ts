import { jobsOf } from '../model/pipeline.ts';
import { publicId } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { asStorageError, Context, clusterKey, groupByCluster, type Options } from './context.ts';
import type { Job } from './job.ts';
import { describe } from './pipeline/describe.ts';
import { poll } from './poll.ts';
import { runsOf } from './race/entrants.ts';
import { refresh } from './reconcile/observe.ts';
import { Tasks } from './reconcile/tasks.ts';
import { listed } from './status.ts';

/**
 * News of a job, with the job as it is now.
 * - `found`: it was there when the stream began. `submitted`: it is new since.
 * - `started`: an attempt has begun. `ended`: it is over.
 * - `changed`: anything else, such as why it waits, whether it is stale, or that its results are downloaded.
 *
 * `synced` follows each look at the ledger, also one that brought no news, with all the jobs that it covered.
 */
export type SortieEvent =
  { type: 'found' | 'submitted' | 'started' | 'changed' | 'ended'; job: Job } | { type: 'synced'; jobs: Job[] };

export interface EventsOptions extends Options {
  /** Only these jobs, and the stream ends once they all have. By default, those that `list` gives, without end. */
  ids?: string[];
  /** As for `list`. */
  all?: boolean;
}

/** Tells what happens to jobs, whichever process learns of it. Each cluster is asked at its own interval. It never prompts. */
export async function* events(options: EventsOptions = {}): AsyncGenerator<SortieEvent, void> {
  const over = new AbortController();
  try {
    yield* eventsIn(new Context({ ...options, interactive: false }).alsoStoppedBy(over.signal), options);
  } catch (error) {
    throw asStorageError(error) ?? error;
  } finally {
    over.abort();
  }
}

async function* eventsIn(context: Context, { ids, all }: EventsOptions): AsyncGenerator<SortieEvent, void> {
  const { ledger } = context;
  const chosen = ids?.map((id) => context.findWhole(id));
  const unfinished = (): JobRecord[] =>
    chosen
      ? ledger.rereadAll(chosen.flatMap((each) => jobsOf(ledger, each))).flatMap((job) => [job, ...runsOf(ledger, job)])
      : [...ledger.open(), ...ledger.tended()];
  const everyId = (): string[] => (chosen ? [] : ledger.entries().map(({ id }) => id));
  const met = new Set(everyId());
  let known: Map<string, Job> | undefined;
  let failure: unknown;
  const queries = new Tasks(context.clock, (_, error) => {
    failure ??= error;
  });
  // Only the first look waits for the clusters, so that one which hangs holds up no news from the others.
  const freshness = () => (known ? undefined : 'interval');
  for await (const records of poll(context, unfinished, { freshness, pauseMs: 1000 })) {
    if (failure) throw failure;
    for (const group of groupByCluster(records))
      queries.ensure(clusterKey(group.cluster), () => refresh(context, group.records, 'interval'));
    // A job that is new, or has just ended, may be too old for the list.
    const wanted = [
      ...everyId().filter((id) => !met.has(id) && met.add(id)),
      ...[...(known?.values() ?? [])].flatMap(({ id, exitCode }) => (exitCode === null ? id : [])),
      ...records.filter(({ status }) => !isFinal(status.state)).map(publicId),
    ];
    const shown = chosen
      ? chosen.map((each) => (each.kind === 'pipeline' ? each : ledger.reread(each)))
      : listed(context, all, wanted);
    const jobs = new Map(shown.map((record) => describe(ledger, record)).map((job) => [job.id, job]));
    for (const [id, job] of jobs)
      for (const type of known ? newsOf(known.get(id), job) : (['found'] as const)) yield { type, job };
    yield { type: 'synced', jobs: [...jobs.values()] };
    known = jobs;
    if (chosen && [...jobs.values()].every(({ exitCode }) => exitCode !== null)) return;
  }
}

/** A short job can be submitted, start and end between two looks. */
function newsOf(earlier: Job | undefined, job: Job): Exclude<SortieEvent['type'], 'synced'>[] {
  const hasStarted = job.startedAt !== null && (job.state === 'running' || job.exitCode !== null);
  const wasUnderWay =
    earlier &&
    earlier.attempt === job.attempt &&
    earlier.startedAt !== null &&
    !/^(queued|starting)$/.test(earlier.state);
  const news = [
    ...(earlier ? [] : (['submitted'] as const)),
    ...(hasStarted && !wasUnderWay ? (['started'] as const) : []),
    ...(job.exitCode !== null && (earlier?.exitCode ?? null) === null ? (['ended'] as const) : []),
  ];
  return news.length || summaryOf(earlier as Job) === summaryOf(job) ? news : ['changed'];
}

/** It leaves out `tasks` and `steps`, which are costly to make, and whose states are in `detail`. */
function summaryOf(job: Job): string {
  return JSON.stringify(Object.keys(job).map((key) => key !== 'tasks' && key !== 'steps' && job[key as keyof Job]));
}
