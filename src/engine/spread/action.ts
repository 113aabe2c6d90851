/** What `nextForSpread` asks for, besides the actions of any job. A reconciler runs one at a time of each `type` and `subject`. */
export type SpreadAction = { type: 'send-shard'; subject: string };

/** What a reconciler has found out about a sweep on several clusters. */
export type SpreadMemory = Record<string, never>;
