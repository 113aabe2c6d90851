import type { Watcher } from '../job/progress.ts';
import { throwIfInterrupted } from '../system/time.ts';
import { chooseByGit } from './choose-by-git.ts';
import { chooseByWalk } from './choose-by-walk.ts';
import type { FileState } from './file-state.ts';
import { mayBeInRepository } from './git.ts';
import { Pace } from './pace.ts';
import type { SnapshotRequest } from './request.ts';
import { Selection } from './selection.ts';
import { warningsAbout } from './warnings.ts';

/**
 * The files that travel, sorted by path. It enforces the limits, gives the warnings, and writes nothing.
 * `expected` is a guess at the result, which only makes it come sooner.
 */
export async function chooseFiles(
  request: SnapshotRequest,
  { signal, onNote }: Watcher,
  expected: () => readonly FileState[] = () => [],
): Promise<FileState[]> {
  throwIfInterrupted(signal);
  const selection = new Selection(request, new Pace(signal));
  if (!request.withIgnored && mayBeInRepository(request.folder)) await chooseByGit(selection, expected);
  else await chooseByWalk(selection, '', selection.rules.judgeFolder(''));
  const files = selection.finish();
  if (onNote) for (const warning of warningsAbout(selection, files)) onNote(warning);
  return files;
}
