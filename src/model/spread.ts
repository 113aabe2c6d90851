import type { Lane, Race, Refusal } from './race.ts';
import type { Submission } from './run.ts';
import type { Status } from './status.ts';

/**
 * One sweep on several clusters. Each task is either `loose` or owned by exactly one shard, and becomes loose again
 * only on proof that it never starts in that shard. Sets of tasks are as `0-3,7`.
 */
export interface Spread extends Pick<Race, 'excluded' | 'switchedOff' | 'isDetached'> {
  lanes: SpreadLane[];
  /** Oldest first. */
  shards: Shard[];
  /** The tasks that no shard has. */
  loose: string;
  /** The lane for which they were taken back. */
  looseFor?: number;
  /** Those that were cancelled by themselves. They are never sent again. */
  cancelledTasks?: string;
  /** What the clusters had to say about their shards, for the submitting command to tell. */
  notes?: string[];
  /** Whether the submitting command can ask for a login, which the keeper cannot. */
  mayLogIn?: boolean;
  /** False once `on_pull` has been started, and true once it has succeeded. */
  hasRunOnPull?: boolean;
  /** Nothing is left for a keeper to do. */
  isSettled?: boolean;
}

export type SpreadLane = Lane & {
  /** Why it takes no shard at present, and since when. */
  refusal?: Refusal & { at: string };
  /** How many refusals there have been since it last took one. */
  refusals?: number;
  /** What a later command must have for a shard to be sent to it. */
  needs?: string;
  /** How often it has lost tasks as it did not start them, and when it last did. */
  stalls?: number;
  stalledAt?: string;
};

/** What a lane is given at one time. */
export interface Share {
  /** An index into `lanes`. */
  lane: number;
  tasks: string;
  /** How many of them may run at once. */
  slots?: number;
}

export interface Shard extends Share {
  /** With `submittedAt`, it names the shard's own record, which exists once its cluster has answered. */
  id: string;
  submittedAt: string;
  acceptedAt?: string;
  /** Those of `tasks` that are certain never to start in it. It owns the others. */
  released?: string;
  /** Written before its cluster is asked to give tasks back, so that a later keeper asks again. */
  recall?: Recall;
  /** When a recall last came back with no task. */
  keptAllAt?: string;
}

export interface Recall {
  tasks: string;
  /** The lane that is to get them. */
  to: number;
}

/** `known` is how many shards there were when the event was decided on. If there are more by now, it changes nothing. */
export type SpreadEvent =
  | { type: 'shards-added'; known: number; shares: Share[] }
  | { type: 'shard-accepted'; id: string }
  | { type: 'shard-noted'; note: string }
  /** None of its tasks has started or ever will. */
  | { type: 'shard-void'; id: string }
  | { type: 'recall-begun'; known: number; id: string; recall: Recall; isStalled: boolean }
  /** Of the tasks that were `asked` for, those `taken` are certain never to start in the shard. */
  | { type: 'recall-answered'; id: string; asked: string; taken: string }
  | { type: 'lane-refused'; lane: number; refusal: Refusal }
  | { type: 'lane-recovered'; lane: number }
  | { type: 'lane-needs'; lane: number; needs?: string }
  | { type: 'shards-over'; known: number; status: Status }
  | { type: 'shard-adopted'; shard: Submission };
