/** What `nextForSpread` asks for, besides the actions of any job. A reconciler runs one at a time of each `type` and `subject`. */
export type SpreadAction =
  /** `subject` is a shard's id. */
  | { type: 'send-shard' | 'void-shard' | 'recall'; subject: string }
  /** `subject` is the lane's name. */
  | { type: 'try-lane'; subject: string; lane: number }
  | { type: 'provide-lanes' | 'place' | 'balance' | 'conclude' };

/** How many of a lane's tasks were running and had ended, from a steady clock's time on. */
export interface Sample {
  at: number;
  running: number;
  ended: number;
}

/** What a reconciler has found out about a sweep on several clusters. */
export interface SpreadMemory {
  /** When it took the job. */
  since: number;
  /** By lane, oldest first. */
  samples: Sample[][];
  /** The idle lanes that a move waits for, and when each was last found to be in reach. */
  toTry: Set<number>;
  triedAt: Map<number, number>;
}
