import type { Lane, Race } from './race.ts';

/** One sweep on several clusters. Each shard is a run with some of its tasks. */
export interface Spread extends Pick<Race, 'excluded' | 'switchedOff' | 'isDetached'> {
  lanes: Lane[];
  /** With `submittedAt`, `id` names the shard's own record. `lane` is an index into `lanes`. */
  shards: { id: string; submittedAt: string; lane: number }[];
  /** Nothing is left for a keeper to do. */
  isSettled?: boolean;
}

export type SpreadEvent = { type: 'spread-settled' };
