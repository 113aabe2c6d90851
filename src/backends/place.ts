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

/** A path that the user named. It may be a file, or not be there yet. */
export interface Located extends Place {
  kind: 'folder' | 'file' | 'other' | 'missing';
  /** Where `path` leads through links, as far as it exists. */
  real: string;
}
