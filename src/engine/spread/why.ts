import type { Outlook } from '../../model/diagnosis.ts';
import type { RunRecord, SpreadRecord } from '../../model/record.ts';
import { ownedBy, readSpread, type ShardState, viewsOf } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';
import { tasksWhere } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { toJob } from '../job.ts';
import { type Explanation, explain } from '../why/explain.ts';
import { mergedSweep } from './describe.ts';
import { loadsOf } from './load.ts';

const BEST_FIRST: Outlook[] = ['yes', 'unknown', 'blocked', 'no'];

/** While it goes on, each cluster's part is explained as a sweep of its own. Once it has failed, its first failed task is. */
export async function explainSpread(context: Context, known: SpreadRecord): Promise<Explanation> {
  const { ledger } = context;
  const { sweep, states } = readSpread(ledger, known);
  const job = toJob(ledger, sweep);
  const blank = { waitingHelps: null, position: null, estimatedStart: null, facts: [], advice: [], logTail: [] };
  const whole: Explanation = {
    ...blank,
    job,
    cause: job.detail ?? 'It was cancelled before it was sent.',
    entrants: [],
  };
  if (job.state === 'failed' || job.state === 'lost') {
    const merged = mergedSweep(ledger, sweep);
    const [task] = sweep.removed ? [] : tasksWhere(merged, ({ state }) => state === job.state);
    if (task === undefined) return { ...whole, waitingHelps: 'no', advice: ['Put that right, and submit it again.'] };
    const first = await explain(context, viewsOf({ sweep, states })(task));
    const again = `Run those that did not succeed again: sortie rerun ${job.id} --failed${placesToAvoidFailing(sweep, states)}`;
    const cause = `${job.detail} The first is task ${task}, on ${first.job.cluster}. ${first.cause}`;
    return { ...first, job, cause, advice: [...first.advice, again] };
  }
  if (isFinal(job.state)) return whole;
  if (sweep.cancelRequested) return { ...whole, facts: ['It has been told to stop.'] };

  const explainShard = async (name: string, run: RunRecord) => ({ name, ...(await explain(context, run)) });
  const entrants = await Promise.all(
    states.flatMap(({ shard, run }) =>
      run && ownedBy(shard) && !isFinal(run.status.state)
        ? explainShard(String(sweep.spread.lanes[shard.lane]?.name), run)
        : [],
    ),
  );
  const best = BEST_FIRST.find((outlook) => entrants.some(({ waitingHelps }) => waitingHelps === outlook));
  const isLacking = sweep.spread.lanes.every(({ needs, refusal }) => needs || refusal);
  return {
    ...whole,
    waitingHelps: job.state === 'running' ? null : (best ?? (isLacking ? 'unknown' : 'yes')),
    estimatedStart: entrants.flatMap(({ estimatedStart }) => estimatedStart ?? []).sort()[0] ?? null,
    entrants,
  };
}

/** A rerun goes to all of the clusters again, also to one that would fail its tasks in the same way. */
function placesToAvoidFailing(sweep: SpreadRecord, states: ShardState[]): string {
  const loads = loadsOf(sweep, states);
  const sound = loads.filter(({ isFailing }) => !isFailing).map(({ lane }) => lane.name);
  return sound.length && sound.length < loads.length ? ` --on ${sound.join(',')}` : '';
}
