import { isKind, isSetback } from '../../errors.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import { admitEntrant } from '../admit/entrant.ts';
import { unstage } from '../admit/entrant-files.ts';
import { handOver } from '../admit/hand-over.ts';
import { lookForWinner } from '../adopt/race.ts';
import type { Context } from '../context.ts';
import { fetchIfFleeting } from '../keeper/fleeting.ts';
import { RealCourse } from '../race/course.ts';
import { type EntrantState, entrantsOf, pinned } from '../race/entrants.ts';
import { currentRound, decide, type Sighting } from '../race/protocol.ts';
import { sightingsOf } from '../race/sightings.ts';
import type { Action } from './action.ts';
import type { KeptJob } from './kept-job.ts';
import { enterLater, fallBack, lookAtHolder, pauseAfterSetback, raceAgain } from './perform-leg.ts';

/** How long a decision may keep failing before the user is told. */
const PATIENCE_MS = 3000;

export async function performForRace(context: Context, job: KeptJob, action: Action): Promise<unknown> {
  const course = new RealCourse(context, job.record as RaceRecord);
  switch (action.type) {
    case 'enter':
      return enter(job, action.entrant);
    case 'enter-later':
      return enterLater(job, action.entrant);
    case 'unstage-entrant':
      return unstage(context, job.record as RaceRecord, action.entrant);
    case 'open-leg':
      return raceAgain(job, course, action.run, action.standing);
    case 'forfeit':
      return context.ledger.apply(job.record, {
        type: 'forfeited',
        id: action.run.id,
        round: (await currentRound(course)) + 1,
      });
    case 'fall-back':
      return fallBack(job, course, action.run);
    case 'look-at-holder':
      return lookAtHolder(job, course, action.standing);
    case 'watch-gate':
      return orLoseSight(job, action.run, async (note) => {
        const { gates } = await context.backend(action.run.cluster);
        const signal = context.signal as AbortSignal;
        for await (const gate of gates.watch(action.run, signal)) if (!signal.aborted) note({ ...gate, isOver: false });
      });
    case 'look-at-gate':
      return orLoseSight(job, action.run, async (note) => note(await course.look(action.run.id)));
    case 'decide':
      return weigh(job, course, action.sightings);
    case 'look-for-winner':
      return lookForWinner(context, job.record as RaceRecord, job.memory);
    case 'launch':
      return launch(job, course, action.run);
    case 'open-gate':
      return open(job, course, action.run, action.instance);
    case 'discard':
      await (await context.backend(action.run.cluster)).gates.discard(action.run);
      return context.ledger.apply(action.run, { type: 'removed' });
  }
}

async function enter(job: KeptJob, id: string): Promise<void> {
  const { ledger } = job.context;
  const race = job.record as RaceRecord;
  const entrants = entrantsOf(ledger, race);
  const entrant = pinned(entrants.find(({ entry }) => entry.id === id) as EntrantState, entrants);
  const provisions = await job.provide(entrant.entry.lane);
  const needs = provisions ? undefined : String(job.memory.provided.get(entrant.entry.lane));
  if (needs !== entrant.entry.needs) await ledger.apply(race, { type: 'entrant-changed', id, needs });
  if (!provisions) return;
  const isSettled = await admitEntrant(provisions, race, entrant, job.memory.setbacks?.[id] ?? 0);
  if (!isSettled) await pauseAfterSetback(job, id);
}

async function orLoseSight(
  job: KeptJob,
  { id }: RunRecord,
  look: (note: (sighting: Sighting) => void) => Promise<void>,
): Promise<void> {
  const { seen, outOfSight } = job.memory;
  try {
    await look((sighting) => {
      if (seen.get(id)?.at !== sighting.at) seen.delete(id);
      seen.set(id, sighting);
      job.onNews();
    });
  } catch (error) {
    if (isKind(error, 'interrupted')) return;
    seen.delete(id);
    outOfSight.add(id);
    throw error;
  }
}

async function weigh({ context, record, memory }: KeptJob, course: RealCourse, sightings: string): Promise<void> {
  const { ledger, clock } = context;
  const { race } = record as RaceRecord;
  const round = race.leg?.round;
  const seen = [...sightingsOf(record as RaceRecord, memory)].filter(
    ([, { at }]) => !(record.cancelRequested && at === 'waiting'),
  );
  try {
    const winner = await decide(course, new Map(seen));
    memory.failingSince = undefined;
    if (winner || race.blockedBecause) await ledger.apply(record, { type: 'weighed', winner, round });
    if (!winner) memory.weighed = { sightings, at: clock.elapsed() };
  } catch (error) {
    // A pod that ends at once takes the exec with it, and is soon seen to have passed.
    memory.failingSince ??= clock.elapsed();
    if (isSetback(error) && clock.elapsed() - memory.failingSince > PATIENCE_MS)
      await ledger.apply(record, { type: 'weighed', blockedBecause: error.message, round });
    throw error;
  }
}

/** Gives the winner all that it needs from a client. */
async function launch(job: KeptJob, course: RealCourse, winner: RunRecord): Promise<void> {
  const { context, record } = job;
  const isKeptOpen = await (await context.backend(winner.cluster)).gates.keepOpen(winner);
  // The decision needed only the first rank of one attempt.
  const { at, instance, isOver } = await course.look(winner.id);
  if (!isOver && (at === 'waiting' || (at === 'passed' && nodeCount(winner.spec) > 1)))
    await open(job, course, winner, instance);
  await handOver(context, winner);
  await fetchIfFleeting(context, winner);
  await context.ledger.apply(record, { type: 'launched', id: winner.id, isKeptOpen });
}

async function open({ memory }: KeptJob, course: RealCourse, { id }: RunRecord, instance: string): Promise<void> {
  if ((await course.open(id, instance)).at !== 'waiting') memory.openedInstance = instance;
}
