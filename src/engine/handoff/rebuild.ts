import {
  constants,
  copyFileSync,
  linkSync,
  lstatSync,
  mkdirSync,
  type PathLike,
  readlinkSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { rootHere, unpackInto } from '../../backends/handoff/here.ts';
import { type Contents, lookAtFolders } from '../../backends/handoff/look.ts';
import { projectFolder } from '../../backends/outputs/survey.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import type { Submission } from '../../model/run.ts';
import { unlessFailing } from '../../system/files.ts';
import { bytesFromText, diskPath } from '../../text/bytes.ts';
import { selfAndParents } from '../../text/paths.ts';
import type { Context } from '../context.ts';
import type { InventoryEntry } from '../results/inventory.ts';
import { RUNS_FOLDER } from '../results/output-dir.ts';
import { isUnsafePath } from '../results/placing.ts';
import type { Layer, Wanted } from './find.ts';
import type { Origin } from './origins.ts';

/** Where a job's sources are rebuilt: beside the results, so that those can be linked. */
export function rebuildingRoot({ project, id }: Submission): string {
  return join(project, RUNS_FOLDER, `${PARTIAL_FOLDER}-${id}`);
}

/** Makes the job folders again in `root`, on this machine: from the copies, and for whole folders from the snapshot. */
export async function rebuildFolders(
  context: Context,
  root: string,
  { run, parts }: Origin,
  copies: InventoryEntry[],
  wanted: Wanted,
): Promise<Layer> {
  const { env, places, signal } = context;
  const place = rootHere(root, env);
  const names = [...new Set(parts.map(({ name }) => name))];
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true, mode: 0o700 });
  if (!wanted) await unpackInto(place, names, { home: places.home, packs: run.snapshot?.packs ?? [] }, signal);
  for (const name of names) mkdirSync(join(root, 'jobs', name, projectFolder(run)), { recursive: true });
  // Of ranks that wrote one path, the first counts.
  for (const entry of copies.toReversed())
    if ((wanted?.(entry.path) ?? true) && !isUnsafePath(entry.path))
      put(join(root, 'jobs', entry.folder, projectFolder(run)), entry);
  const { folders } = await lookAtFolders(place, run, names, 'rebuilt', signal);
  const nothing: Contents = { files: [], emptyFolders: [], missing: [], wasReady: true, isPurged: false, history: [] };
  return { root: place, folders: new Map(names.map((name) => [name, folders.get(name) ?? nothing])) };
}

function put(project: string, { path, copy, target = '', modifiedSeconds }: InventoryEntry): void {
  const to = diskPath(join(project, path));
  // The snapshot may have a file or a link where the job made a folder.
  for (const parent of selfAndParents(path).slice(1).toReversed()) {
    const at = diskPath(join(project, parent));
    if (lstatSync(at, { throwIfNoEntry: false })?.isDirectory() === false) rmSync(at);
  }
  rmSync(to, { recursive: true, force: true });
  mkdirSync(diskPath(dirname(join(project, path))), { recursive: true });
  if (copy) duplicate(diskPath(copy.path), to, modifiedSeconds);
  else symlinkSync(bytesFromText(target), to);
}

/** A hard link spares this machine's disk a second copy. Nothing writes to it. */
function duplicate(from: PathLike, to: PathLike, modifiedSeconds: number): void {
  const found = lstatSync(from);
  const hasItsTime = Math.floor(found.mtimeMs / 1000) === modifiedSeconds;
  if (found.isSymbolicLink()) symlinkSync(readlinkSync(from, 'buffer'), to);
  else if (!hasItsTime || !unlessFailing(() => linkSync(from, to) ?? true)) {
    copyFileSync(from, to, constants.COPYFILE_FICLONE);
    utimesSync(to, modifiedSeconds, modifiedSeconds);
  }
}
