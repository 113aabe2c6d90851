/** A job's settings before they met a cluster's table, so that a rerun can put them on another cluster. */
export interface Origin {
  defaults: KeptLayer[];
  /** What a script's directives asked for, also where they were overridden. */
  script?: { queue?: string; account?: string; timeSeconds?: number; options: string[] };
  tables: KeptLayer[];
  onCluster: (KeptLayer & { place: string })[];
  variables?: KeptLayer;
  flags?: KeptLayer;
  /** What each rerun has changed. */
  changes?: KeptLayer[];
}

/** Job keys as they were written, and the folder that their relative paths start from. */
export interface KeptLayer {
  folder: string;
  keys: [key: string, value: KeptValue][];
}

export type KeptValue =
  | string
  | number
  | boolean
  | null
  | KeptValue[]
  | { table: KeptLayer['keys'] }
  /** A number that JSON would respell, such as `1e-4`. */
  | { number: number; written: string };
