import type { Entry } from '../../backends/transfer/entries.ts';
import type { Progress } from '../../model/progress.ts';

export interface TransferOptions {
  /** Only these files and links, relative to the source. By default all of it, empty folders too. */
  paths?: string[];
  /** The target is sortie's own, and ends up with nothing but what was asked for. */
  mirrors?: boolean;
  /** Names of files and folders to leave out, at any depth. It does not apply to `paths`. */
  exclude?: string[];
}

/** What `copy` needs besides, as it works on the user's own folders. */
export interface Rules extends TransferOptions {
  /** With one of `paths`: its name in the target. */
  renamesTo?: string;
  /** A link counts as what it leads to. */
  followsLinks?: boolean;
  /** A file of the target's own that is in the way becomes `NAME.edited`, and the owner may write to every copy. */
  keepsEdits?: boolean;
  /** The target's umask applies, as others may share its disk. */
  heedsUmask?: boolean;
  /** Whether a file is as a release with another kind of journal left it. */
  wasLeft?: (copy: Entry) => boolean;
  /** A file that is being written is waited for, and a log goes as far as it is written. */
  toleratesWriters?: boolean;
  dryRun?: boolean;
  step?: Progress['step'];
}

export interface Transferred {
  /** The files that travelled this time, and their size. */
  files: string[];
  bytes: number;
  /** How many the target had already. */
  unchanged: number;
}

export interface Outcome extends Transferred {
  /** The target's own versions of files that were replaced, and the names that they have now. */
  setAside: { path: string; as: string }[];
  /** A sentence for each thing that could not be copied. */
  problems: string[];
}
