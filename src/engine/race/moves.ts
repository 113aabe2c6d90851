import { isRun, type JobRecord, type Lookup, type RaceRecord, type RunRecord } from '../../model/record.ts';
import { EXIT, isFinal } from '../../model/status.ts';
import { earlierRunsOf, lastRunOr } from './entrants.ts';

/** Where some of a job's attempts ran. */
export interface Stay {
  cluster: string;
  nativeId: string | null;
  firstAttempt: number;
  lastAttempt: number;
}

interface Moves {
  moves: boolean;
  stays: Stay[];
  attempt?: number;
  staysBecause?: string;
  detail?: string;
  collected?: boolean;
  removed?: boolean;
  lostResults?: string;
  exitCode?: number;
}

/** What the runs that a job has left add to what `shown` says of it. */
export function describeMoves(ledger: Lookup, race: RaceRecord, shown: JobRecord): Moves {
  if (!race.race.moves) return { moves: false, stays: [] };
  const last = lastRunOr(ledger, race);
  const earlier = earlierRunsOf(ledger, race);
  const runs = [...earlier, ...(isRun(last) ? [last] : [])].sort(
    (a, b) => (a.entrant?.after ?? 0) - (b.entrant?.after ?? 0),
  );
  const stays = runs.map((run, index): Stay => {
    const firstAttempt = (run.entrant?.after ?? 0) + 1;
    const lastAttempt = Math.max(firstAttempt, runs[index + 1]?.entrant?.after ?? lastStarted(run));
    return { cluster: run.cluster.name, nativeId: run.placement?.nativeId ?? null, firstAttempt, lastAttempt };
  });
  // Without `checkpoint`, all that an earlier run wrote has travelled on.
  const lostResults = earlier.find((run) => run.spec.checkpoint && run.lostResults)?.lostResults;
  const { state, detail } = shown.status;
  const staysBecause = race.race.staysBecause && `It stays on ${last.cluster.name}, as ${race.race.staysBecause}`;
  return {
    // A run's record counts from 1 until its cluster has told of it.
    attempt: Math.max(shown.status.attempt, (shown.entrant?.after ?? 0) + 1),
    ...(staysBecause && !isFinal(state) && { staysBecause }),
    ...(staysBecause && state === 'queued' && { detail: [detail, staysBecause].filter(Boolean).join(' ') }),
    moves: !isFinal(shown.status.state) && Boolean(race.isAdopted || !race.race.isSettled),
    stays,
    ...(earlier.some((run) => !run.collected && !run.removed && run.spec.checkpoint) && { collected: false }),
    ...(earlier.some(({ removed }) => !removed) && { removed: false }),
    ...(lostResults && isFinal(shown.status.state) && { lostResults, exitCode: EXIT.failure, collected: false }),
  };
}

function lastStarted({ status: { state, attempt, hasMoved } }: RunRecord): number {
  return state === 'queued' || hasMoved ? attempt - 1 : attempt;
}
