import type { Limits } from '../model/spec.ts';

export interface SnapshotRequest {
  /** The project's root, as an absolute path. */
  folder: string;
  /** sortie's state folder, where packs are kept. */
  home: string;
  /** Absolute paths of files or folders that never travel. Those outside `folder` have no effect. */
  exclude: string[];
  /** Whether what git ignores travels too. */
  withIgnored?: boolean;
  /** With `withIgnored`: so do `.git`, copies of results, an environment named `.env`, and every empty folder. */
  isWhole?: boolean;
  /** Files that the job reads, relative to the project. One that is here and would stay home is refused. */
  needed?: string[];
  limits: Limits;
}
