import type { ErrorKind } from '../errors.ts';
import type { Cluster } from './cluster.ts';
import { withoutShard } from './id.ts';
import type { Submission } from './run.ts';

const DEFAULT_GATE_SECONDS = 60;
export const GATE_STAYED_SHUT = "It started, but the race's gate stayed shut, so it gave its resources back.";
export const MOVED_ON = 'Its next attempt has gone to another place.';

/** One job that is queued in several places. Each place is a lane, and each submission to one is an entrant. */
export interface Race {
  lanes: Lane[];
  /** The places that were asked for and have no lane, as the job cannot be described for them. */
  excluded: { name: string; refusal: Refusal }[];
  /** Only under `--on all`, where a cluster that is out of reach or wants a login counts as skipped too. */
  switchedOff?: string[];
  /** Whether it was submitted with `-d`, which a place may refuse. */
  isDetached?: boolean;
  /** Oldest first. A lane has a further entry each time that it is entered again. */
  entries: Entry[];
  /** The entrant that runs the command. It is a copy of what the race's facts say. */
  winner?: string;
  /** Whether the winner has all that it needs from a client in order to run; and also for its later attempts. */
  isLaunched?: boolean;
  isKeptOpen?: boolean;
  /** Why no entrant is sent yet: it waits for other jobs. */
  heldBecause?: string;
  /** Why no gate can open at present. */
  blockedBecause?: string;
  /** The last keeper to have looked at every entrant, by the holder of its lock. */
  caughtUpBy?: string;
  /** It is decided, nothing is left of the losers, and the job will not move. */
  isSettled?: boolean;
  /** Whether each next attempt races too. `winner` is then the run that has the job, and unset while a leg is open. */
  moves?: boolean;
  /** Why the winner's latest attempt was not followed by a race. */
  staysBecause?: string;
  /** The latest. */
  leg?: Leg;
}

/** The race for one later attempt. */
export interface Leg {
  /** The run that made the last attempt, and waits in its own queue. It is the home of the leg's first round. */
  holder: string;
  /** How many attempts have been made. */
  after: number;
  /** Its first round, or the one after a forfeit. The rounds of all legs are counted together. */
  round: number;
}

/** `name` is as `--on` has it, such as `alpha/urgent`. */
export type Lane = { name: string } & Pick<Submission, 'cluster' | 'spec' | 'snapshot' | 'git' | 'prepareDigests'>;

export interface Entry {
  /** With `submittedAt`, it names the entrant's own record, which exists once its cluster has answered. */
  id: string;
  submittedAt: string;
  /** An index into `lanes`. */
  lane: number;
  refusal?: Refusal;
  notes?: string[];
  /** What a later command must have for it to be sent. */
  needs?: string;
  /** Why it was withdrawn before there was a winner. */
  withdrawnBecause?: string;
  /** It lost its chance through no fault of its cluster, so its lane may be entered again. */
  isSpent?: boolean;
  /** As last seen. */
  gate?: Gate['at'];
  /** That of its leg. */
  after?: number;
  /** It has run the job, which has since moved on. */
  hadJob?: boolean;
  /** It won a leg and could not start the job's program, so its lane is not entered again. */
  isUnfit?: boolean;
  /** Its cluster as that turned out to be, while files may be staged there for it. */
  stagedOn?: Cluster;
  /** Why it could not be sent at the last try. It is tried again. */
  setback?: string;
}

export interface Refusal {
  kind: ErrorKind;
  message: string;
  hint?: string;
}

/** `passed` is the entrant's own word that it goes on. An `expired` instance will never run the command. */
export interface Gate {
  at: 'away' | 'waiting' | 'passed' | 'expired';
  /** Where each attempt has a gate of its own, this tells them apart. */
  instance: string;
  /** Some machine has cancelled the entrant. */
  isCancelled?: boolean;
}

/** A job's own id never ends like this, as its suffix has no vowel. */
export function entrantId(raceId: string, number: number): string {
  return `${raceId}-e${number}`;
}

export function isEntrantId(id: string): boolean {
  return /-e\d+$/.test(id);
}

/** An entrant's id gives its race's, and any other itself. */
export function raceIdOf(id: string): string {
  return id.replace(/-e\d+$/, '');
}

export function newEntry(raceId: string, index: number, lane: number, submittedAt: string): Entry {
  return { id: entrantId(raceId, index + 1), submittedAt, lane };
}

/** Entries for these lanes, numbered on from the last. */
export function furtherEntries(raceId: string, { entries, leg }: Race, lanes: number[], submittedAt: string): Entry[] {
  const last = Math.max(0, ...entries.map(({ id }) => Number(/\d+$/.exec(id))));
  return lanes.map((lane, index) => ({ ...newEntry(raceId, last + index, lane, submittedAt), after: leg?.after }));
}

/** Whether an entry takes part in the latest leg, or with none in the first race. */
export function isInLeg({ leg }: Race, { id, after }: Entry): boolean {
  return !leg || after === leg.after || id === leg.holder;
}

export function claimName(raceId: string, round: number): string {
  return `${raceId}.round-${round}`;
}

export function refusalOf({ kind, message, hint }: Refusal): Refusal {
  return { kind, message, hint };
}

/** The id that the user knows a job by. */
export function publicId({ id, entrant }: Pick<Submission, 'id' | 'entrant'>): string {
  return entrant?.id ?? withoutShard(id);
}

/** How long this job waits at a gate, if it has one. */
export function gateSeconds({ entrant, spec }: Submission): number | undefined {
  return entrant && !entrant.claim ? (spec.gateSeconds ?? DEFAULT_GATE_SECONDS) : undefined;
}

/** Whether it only waits, for an attempt's end or for other jobs, which may go on for days. */
export function isResting({ moves, winner, isLaunched, heldBecause }: Race): boolean {
  return Boolean(heldBecause || (moves && winner && isLaunched));
}

/** Whether a race is left to the keeper before any cluster has it, as it waits for other jobs or for their files. */
export function startsLater({ after, handoffs }: Submission): boolean {
  return Boolean(after || handoffs);
}
