import type { ErrorKind } from '../errors.ts';
import { withoutShard } from './id.ts';
import type { Submission } from './run.ts';

const DEFAULT_GATE_SECONDS = 60;
export const GATE_STAYED_SHUT = "It started, but the race's gate stayed shut, so it gave its resources back.";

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
  /** Why no gate can open at present. */
  blockedBecause?: string;
  /** The last keeper to have looked at every entrant, by the holder of its lock. */
  caughtUpBy?: string;
  /** It is decided, and nothing is left of the losers. */
  isSettled?: boolean;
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
