import type { GivenParams } from './params.ts';

/** A job's settings as they were written, so that a rerun can settle them again, with changes or on another cluster. */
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
  /** Where the job went, as `--on` has it; that cluster's tables; and the queue and account of the place, while they hold. */
  site?: { place: string; tables: KeptLayer[]; part?: KeptLayer };
  /** Only if the spec's own do not tell as much. */
  params?: GivenParams;
  /** The parameters that were written with `+`, which Hydra is to add. */
  addedKeys?: string[];
  /** Under `hydra`, the command's words without the parameters. */
  beforeHydra?: { argv: string[] } | { line: string } | { text: string; args: string[] };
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
