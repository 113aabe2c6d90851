import { adoptedRaceOf } from '../../model/adopted-race.ts';
import { apply } from '../../model/apply.ts';
import { publicId } from '../../model/race.ts';
import { asRun, type JobRecord, type RaceRecord, type RunRecord } from '../../model/record.ts';
import type { Run } from '../../model/run.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { type Context, groupByCluster } from '../context.ts';
import { type Job, toJob } from '../job.ts';
import { fetchIfFleeting } from '../keeper/fleeting.ts';
import { refresh } from '../reconcile/observe.ts';
import { gateOf, mayBeAtGate } from './race.ts';

/** Puts runs in the ledger, with a race for each entrant, and gives their jobs. The runs are oldest first. */
export async function recordRuns(context: Context, runs: Run[], isDryRun: boolean): Promise<Job[]> {
  const { ledger } = context;
  const files = new Map(ledger.entries().map(({ id, file }) => [id, file]));
  const planned = new Map<string, JobRecord>();
  const find = (id: string): JobRecord | undefined =>
    planned.get(id) ?? ledger.readAll([files.get(id) ?? []].flat())[0];
  const added: RunRecord[] = [];
  for (const run of runs.filter(({ id }) => !files.has(id))) {
    const race = run.entrant && (find(run.entrant.id) ?? adoptedRaceOf(run));
    if (race && !(race.kind === 'race' && race.isAdopted)) continue;
    const record = recordOf(run, race, find);
    planned.set(record.id, record);
    added.push(record);
    if (race) planned.set(race.id, await withEntrant(context, race, record));
  }
  const jobs = [...new Set(added.map(publicId))].map((id) => planned.get(id) as JobRecord);
  if (isDryRun) return jobs.map((job) => toJob({ related: (_, { id }) => find(id) }, job));

  for (const { cluster, records } of groupByCluster(added))
    await (await context.backend(cluster)).scheduler.markAdopted?.(records, context.signal);
  // A race comes first, so that an entrant which a crash has left out is found again by the next `adopt`.
  for (const job of jobs) if (job.kind === 'race') await store(context, job, files.has(job.id), added);
  // As if it had just been queued: the query that follows then also saves its metrics, and tidies up after it.
  for (const run of added) ledger.add(run.placement ? { ...run, status: { state: 'queued', attempt: 1 } } : run);
  await refresh(context, ledger.rereadAll(added));
  for (const job of ledger.rereadAll(jobs)) await fetchIfFleeting(context, job);
  await context.briefKeeper(ledger.tended());
  return ledger.rereadAll(jobs).map((job) => toJob(ledger, job));
}

/** Records name each other by project and time, which are this machine's own now. */
function recordOf(run: Run, race: JobRecord | undefined, find: (id: string) => JobRecord | undefined): RunRecord {
  const after = run.after?.flatMap((earlier) => {
    const known = find(sweepIdOf(earlier.id));
    return known ? { ...earlier, project: known.project, submittedAt: known.submittedAt } : [];
  });
  return asRun({
    ...run,
    ...(race && { project: race.project, entrant: { ...run.entrant, id: race.id, submittedAt: race.submittedAt } }),
    after,
    isAdopted: true,
  });
}

async function withEntrant(context: Context, race: JobRecord, entrant: RunRecord): Promise<JobRecord> {
  const now = context.clock.time();
  const joined = apply(race, { type: 'entrant-adopted', entrant }, now);
  const hasWon = mayBeAtGate(entrant) && (await gateOf(context, entrant))?.at === 'passed';
  return hasWon ? apply(joined, { type: 'weighed', winner: entrant.id }, now) : joined;
}

async function store({ ledger }: Context, race: RaceRecord, isKnown: boolean, added: RunRecord[]): Promise<void> {
  if (!isKnown) return ledger.add(race);
  for (const entrant of added.filter((run) => publicId(run) === race.id))
    await ledger.apply(race, { type: 'entrant-adopted', entrant });
  await ledger.apply(race, { type: 'weighed', winner: race.race.winner });
}
