import type { Outlook } from '../../model/diagnosis.ts';
import type { JobRecord, RaceRecord } from '../../model/record.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { refreshed } from '../current.ts';
import { toJob } from '../job.ts';
import { explainPipeline } from '../pipeline/why.ts';
import { AT_GATE, isOut, whyHeldUp } from '../race/describe.ts';
import { contendersOf, type EntrantState, isLive, latestOf } from '../race/entrants.ts';
import { explainSpread } from '../spread/verbs.ts';
import { type Explanation, explain } from './explain.ts';

export type { Explanation };

const BEST_FIRST: Outlook[] = ['yes', 'unknown', 'blocked', 'no'];

/** Why a job waits or failed, and what would help. `id` is as for `status`. It never prompts. */
export function why(id?: string, options: Options = {}): Promise<Explanation> {
  return withContext({ ...options, interactive: false }, async (context) => {
    const found = context.findWhole(id);
    return found.kind === 'pipeline' ? explainPipeline(context, found, explainAny) : explainAny(context, found);
  });
}

async function explainAny(context: Context, found: JobRecord): Promise<Explanation> {
  const record = await refreshed(context, found);
  if (record.kind === 'spread') return explainSpread(context, record);
  return record.kind === 'race' ? explainRace(context, record) : explain(context, record);
}

/** A race with no winner is as hopeful as its best entrant. */
async function explainRace(context: Context, record: RaceRecord): Promise<Explanation> {
  const explainEntrant = async ({
    entry,
    lane,
    record: own,
  }: EntrantState): Promise<Explanation & { name: string }> => {
    const { status, ...rest } = own as JobRecord;
    // A pod that waits at its gate looks like any other that runs.
    const isAtGate = entry.gate === 'waiting' || status.state === 'running';
    const shown = { ...rest, status: isAtGate ? { ...status, state: 'submitting' as const, detail: AT_GATE } : status };
    const { job, ...explanation } = await explain(context, shown);
    // A queue that is part of the place's name beats --queue.
    const advice = explanation.advice.map((line) =>
      line.replaceAll('--queue', `queue (--on ${lane.cluster.name}/QUEUE)`),
    );
    return {
      name: lane.name,
      ...explanation,
      advice,
      job: { ...job, ...(isAtGate && { state: 'starting' }), entrants: [] },
    };
  };
  const job = toJob(context.ledger, record);
  const entrants = await Promise.all(latestOf(contendersOf(context.ledger, record)).filter(isLive).map(explainEntrant));
  const isBlocked = job.exitCode === null && whyHeldUp(record.race, job.entrants);
  const best = BEST_FIRST.find((outlook) => entrants.some(({ waitingHelps }) => waitingHelps === outlook));
  const out = job.exitCode === null ? job.entrants.filter(isOut) : [];
  const hopeless = best === 'no' ? [`No entrant will start by itself: sortie cancel ${job.id}`] : [];
  return {
    job,
    cause:
      job.detail ??
      (job.state === 'cancelled' ? 'It was cancelled before any entrant had started.' : 'No entrant has started yet.'),
    waitingHelps:
      job.state === 'cancelled' ? null : job.exitCode !== null ? 'no' : isBlocked ? 'unknown' : (best ?? 'yes'),
    position: null,
    estimatedStart: entrants.flatMap(({ estimatedStart }) => estimatedStart ?? []).sort()[0] ?? null,
    facts: out.map(({ name, state, detail }) => `${name} is out (${state}): ${detail}`),
    advice: job.state === 'failed' ? ['Put that right for one of them, and submit it again.'] : hopeless,
    logTail: [],
    entrants,
  };
}
