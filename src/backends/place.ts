import type { Shell } from '../transport/shell.ts';

/** A folder on a disk that a shell can reach: one end of a transfer. */
export interface Place {
  /** For messages, such as `alpha`. */
  name: string;
  /** As that machine has it, with nothing left to expand. */
  path: string;
  /** On this machine, it is the local shell. */
  shell: Shell;
}
