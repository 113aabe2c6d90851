import { SortieError } from '../../errors.ts';
import { type Handoff, inheritanceOf, WORK } from '../../model/handoff.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { keepsFiles } from '../../model/workspace.ts';
import type { Context } from '../context.ts';
import { discardHandoffs, stageHandoffs } from '../handoff/index.ts';
import { type EntrantState, earlierRunsOf, entrantsOf } from '../race/entrants.ts';

/** How often a copy for an entrant looks whether the race still needs it. */
const STAGING_LOOK_MS = 500;

/** Removes the files that were staged for an entrant which has lost. */
export async function unstage(context: Context, race: RaceRecord, id: string): Promise<void> {
  const state = entrantsOf(context.ledger, race).find(({ entry }) => entry.id === id) as EntrantState;
  const cluster = state.entry.stagedOn;
  if (cluster) await discardHandoffs(context, state.record ?? { ...draftEntrant(context, race, state), cluster });
  await context.ledger.apply(race, { type: 'entrant-changed', id, stagedOn: undefined });
}

/** An entrant's submission, before it is fitted to its cluster. */
export function draftEntrant({ ledger }: Context, race: RaceRecord, { entry, lane }: EntrantState): Submission {
  const { name: _, ...frozen } = lane;
  const { id, submittedAt, after } = entry;
  const { project } = race;
  const entrant = { id: race.id, submittedAt: race.submittedAt, moves: race.race.moves, after };
  // The latest run that has had the job, for an entry of any leg.
  const holder = entrantsOf(ledger, race).findLast(
    ({ entry: its }) =>
      (its.hadJob || its.id === race.race.leg?.holder) && !its.isUnfit && (its.after ?? 0) < (after ?? 0),
  )?.record;
  // What a first run has inherited counts as written by it, and so travels on with the checkpoint.
  const own = (race.handoffs ?? []).flatMap((handoff) =>
    handoff.into !== WORK ? handoff : holder ? [] : { ...handoff, globs: lane.spec.checkpoint },
  );
  const handoffs = holder ? [checkpointOf(holder), ...own] : race.handoffs && own;
  return { ...frozen, id, submittedAt, project, entrant, from: race.from, handoffs };
}

export function requirePlaceForFiles({ cluster, spec, entrant, handoffs = [] }: Submission): void {
  if (!keepsFiles(cluster) && (entrant?.moves || handoffs.length)) {
    const lack = entrant?.moves ? 'cannot keep a checkpoint' : "has no place for another job's files";
    throw new SortieError('rejected', `It has no workspace, so it ${lack}.`, 'Set workspace for it.');
  }
  if (spec.sync === 'none' && handoffs.some(({ into }) => into === WORK))
    throw new SortieError(
      'rejected',
      `With sync = "none", the files that it resumes would overwrite those in ${spec.workdir}.`,
    );
}

function checkpointOf({ id, project, submittedAt, spec }: RunRecord): Handoff {
  return { id, project, submittedAt, into: WORK, globs: spec.checkpoint, continues: true };
}

/** Stages an entrant's files, and is interrupted once the race no longer needs it. */
export async function stageUnless(context: Context, job: Submission, isTooLate: () => boolean): Promise<void> {
  const over = new AbortController();
  const inner = context.alsoStoppedBy(over.signal);
  const watch = async (): Promise<void> => {
    while (!isTooLate()) await inner.clock.sleep(STAGING_LOOK_MS, inner.signal);
  };
  const steps = [stage(inner, job), watch()];
  const [staging] = await Promise.allSettled(steps.map((step) => step.finally(() => over.abort())));
  if (staging?.status === 'rejected') throw staging.reason;
}

async function stage(context: Context, job: Submission): Promise<void> {
  const { ledger } = context;
  await stageHandoffs(context, job);
  const checkpoint = inheritanceOf(job);
  const holder = checkpoint?.continues && ledger.related(checkpoint, checkpoint);
  if (!holder) return;
  const failed = earlierRunsOf(ledger, holder).filter(
    (run) => (run.entrant?.after ?? 0) > (holder.entrant?.after ?? 0),
  );
  if (failed.length) await (await import('../race/failed-log.ts')).stageFailedLog(context, job, failed);
}
