import { adoptedRaceOf } from '../../model/adopted-race.ts';
import { adoptedSpreadOf } from '../../model/adopted-spread.ts';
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

/** Puts runs in the ledger, with a race for each entrant and a sweep for each shard, and gives their jobs. The runs are oldest first. */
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
    const sweep = run.shard && (find(run.shard.id) ?? adoptedSpreadOf(run));
    if (sweep && !(sweep.kind === 'spread' && sweep.isAdopted)) continue;
    const record = recordOf(sweep ? asShardOf(sweep, run) : run, race, find);
    if (sweep) planned.set(sweep.id, apply(sweep, { type: 'shard-adopted', shard: record }, context.clock.time()));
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
  for (const job of jobs) if (job.kind === 'spread') await storeSpread(context, job, files.has(job.id), added);
  // As if it had just been queued: the query that follows then also saves its metrics, and tidies up after it.
  for (const run of added) ledger.add(run.placement ? { ...run, status: { state: 'queued', attempt: 1 } } : run);
  await refresh(context, ledger.rereadAll(added));
  const shards = added.filter(({ shard }) => shard);
  for (const job of ledger.rereadAll([...jobs, ...shards])) await fetchIfFleeting(context, job);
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

function asShardOf({ id, submittedAt, project }: JobRecord, run: Run): Run {
  return { ...run, project, shard: { ...run.shard, id, submittedAt } };
}

async function storeSpread({ ledger }: Context, sweep: JobRecord, isKnown: boolean, added: RunRecord[]): Promise<void> {
  if (!isKnown) return ledger.add(sweep);
  for (const shard of added.filter((run) => publicId(run) === sweep.id))
    await ledger.apply(sweep, { type: 'shard-adopted', shard });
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
