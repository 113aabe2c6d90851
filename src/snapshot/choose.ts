import type { Watcher } from '../model/progress.ts';
import { throwIfInterrupted } from '../system/time.ts';
import { chooseByGit } from './choose-by-git.ts';
import { chooseByWalk } from './choose-by-walk.ts';
import type { FileState } from './file-state.ts';
import { mayBeInRepository } from './git.ts';
import { notesAbout } from './left-behind.ts';
import { refuseIfNeededStays } from './needed.ts';
import { Pace } from './pace.ts';
import type { SnapshotRequest } from './request.ts';
import { type Choice, Selection } from './selection.ts';
import { warningsAbout } from './warnings.ts';

/**
 * What travels, and what does not. It enforces the limits, gives the warnings, and writes nothing.
 * `expected` is a guess at the files, which only makes them come sooner.
 */
export async function chooseFiles(
  request: SnapshotRequest,
  { signal, onNote }: Watcher,
  expected: () => readonly FileState[] = () => [],
): Promise<Choice & { isEdited: boolean }> {
  throwIfInterrupted(signal);
  const selection = new Selection(request, new Pace(signal), expected);
  if (mayBeInRepository(request.folder)) await chooseByGit(selection);
  else await chooseByWalk(selection, '', selection.rules.judgeFolder(''));
  const choice = selection.finish();
  refuseIfNeededStays(selection, choice.files, request.needed ?? []);
  if (onNote) for (const note of [...warningsAbout(selection, choice.files), ...notesAbout(choice.left)]) onNote(note);
  return { ...choice, isEdited: selection.isEdited };
}
