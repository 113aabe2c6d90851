import type { Gate, Leg } from '../../model/race.ts';

/**
 * Who runs. A race goes in rounds, and a round is four facts that can each be written once:
 * its `home`; the entrant that it has `named`; the one `instance` of that entrant whose gate may be opened;
 * and its `outcome`. A new round begins only on proof that the named entrant never ran the command.
 * So any number of clients may run these steps at once, and each may die at any of them.
 * A job that moves has a further race, a leg, for each next attempt. Its rounds follow on from the one that was won.
 */
export interface Course {
  readonly firstRound: number;
  read(fact: string): Promise<string | undefined>;
  /** Writes a fact unless it has been written, and gives the value that holds. */
  once(fact: string, value: string): Promise<string>;
  /** Takes the round's claim on the home's disk in the candidate's name, and gives its owner. */
  claim(home: string, round: number, candidate: string): Promise<string>;
  look(entrant: string): Promise<Sighting>;
  open(entrant: string, instance: string): Promise<Gate>;
}

/** `isOver` is what was known before the gate was looked at. `hasNeverRun` holds for all of its instances, and for good. */
export type Sighting = Gate & { isOver: boolean; hasNeverRun?: boolean };

export const NOBODY = 'nobody';
type Outcome = 'won' | 'void';

export async function currentRound(course: Course): Promise<number> {
  let round = course.firstRound;
  while ((await course.read(`outcome-${round}`)) === 'void') round++;
  return round;
}

/** Makes an entrant the home if the round has none, before its submission is sent. Gives the round if it is the home. */
export async function offerAsHome(course: Course, entrant: string): Promise<number | undefined> {
  const round = await currentRound(course);
  return (await course.once(`home-${round}`, entrant)) === entrant ? round : undefined;
}

/** What tells whether the winner of a race is between two attempts. */
export interface Holder {
  /** From its own disk: the number of its last attempt, if another is to follow and has not been raced for. */
  lastAttempt(): Promise<number | undefined>;
  /** Its scheduler's word, as of now, that nothing of it runs and that it waits. */
  isWaiting(): Promise<boolean>;
}

/** Makes the winner the home of a new round, if its attempt is provably over. Gives the leg that begins with that round. */
export async function openLeg(course: Course, winner: string, holder: Holder): Promise<Leg | undefined> {
  // In this order: an attempt that starts between the two answers must not pass for one that is over.
  const after = await holder.lastAttempt();
  if (after === undefined || !(await holder.isWaiting())) return undefined;
  const round = (await currentRound(course)) + 1;
  await course.once(`home-${round}`, winner);
  // Clients that have looked at different times must race for one attempt.
  return { holder: winner, round, after: Number(await course.once(`after-${round}`, String(after))) };
}

/** Takes the decision as far as it can go now, and gives the winner if there is one. `seen` is in order of arrival. */
export async function decide(course: Course, seen: Map<string, Sighting>): Promise<string | undefined> {
  const round = await currentRound(course);
  const named = (await course.read(`named-${round}`)) ?? (await name(course, round, seen));
  if (!named) return undefined;
  const outcome = (await course.read(`outcome-${round}`)) ?? (await judge(course, round, named));
  return outcome && (await course.once(`outcome-${round}`, outcome)) === 'won' ? named : undefined;
}

async function name(course: Course, round: number, seen: Map<string, Sighting>): Promise<string | undefined> {
  const knownHome = await course.read(`home-${round}`);
  const homeSeen = knownHome === undefined ? undefined : seen.get(knownHome);
  if (knownHome && homeSeen?.at === 'passed') return course.once(`named-${round}`, knownHome);
  const waiting = await firstWaiting(course, seen);
  // A round whose home is out is ended, so that the others no longer depend on its disk.
  const candidate = waiting ?? (homeSeen?.at === 'expired' || homeSeen?.isOver ? NOBODY : undefined);
  if (!candidate) return undefined;
  const home = await course.once(`home-${round}`, NOBODY);
  return course.once(`named-${round}`, home === NOBODY ? candidate : await course.claim(home, round, candidate));
}

/** It looks again, as naming an entrant that has left costs a round, and naming one that is cut off holds up all. */
async function firstWaiting(course: Course, seen: Map<string, Sighting>): Promise<string | undefined> {
  const isWaiting = ({ at, isOver }: Sighting): boolean => at === 'waiting' && !isOver;
  for (const [entrant, sighting] of seen)
    if (isWaiting(sighting) && isWaiting(await course.look(entrant))) return entrant;
  return undefined;
}

async function judge(course: Course, round: number, named: string): Promise<Outcome | undefined> {
  if (named === NOBODY) return 'void';
  const gate = await course.look(named);
  if (gate.at === 'passed') return 'won';
  if (gate.hasNeverRun) return 'void';
  if (named === (await course.read(`home-${round}`)))
    return gate.at === 'expired' ? 'void' : gate.isOver ? 'won' : undefined;

  const hasLeft = gate.at === 'away' || (gate.at === 'waiting' && gate.isOver);
  const instance = hasLeft ? NOBODY : gate.instance;
  // The gate of an earlier instance may have been opened, and nothing is left of it to tell.
  if ((await course.once(`instance-${round}`, instance)) !== instance) return 'won';
  if (hasLeft || gate.at === 'expired') return 'void';
  const opened = await course.open(named, instance);
  if (opened.at === 'passed') return 'won';
  return opened.at === 'expired' && opened.instance === instance ? 'void' : undefined;
}
