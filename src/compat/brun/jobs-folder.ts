import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { realPathIfAny } from '../../config/places.ts';
import { SortieError } from '../../index.ts';
import { messageOf } from '../../job/errors.ts';
import { RESULTS_MARK } from '../../job/results-mark.ts';
import { listIfAny } from '../../system/files.ts';

/** sortie's own results keep out of a snapshot by themselves, but the folder may hold the original tool's too. */
export function keepHome(jobsDir: string, context: string, onNote: ((note: string) => void) | undefined): void {
  const isMarked = (folder: string): boolean => existsSync(join(folder, RESULTS_MARK));
  const isInside = realPathIfAny(jobsDir).startsWith(`${realPathIfAny(context)}/`);
  if (!isInside || isMarked(jobsDir)) return;
  const mark = join(jobsDir, RESULTS_MARK);
  try {
    if (listIfAny(jobsDir).every((name) => isMarked(join(jobsDir, name)))) return;
    writeFileSync(mark, '');
  } catch (error) {
    throw new SortieError('storage', messageOf(error), 'Set JOBS_DIR to a folder that you can write.', {
      cause: error,
    });
  }
  // It may be a folder of code that happens to have this name.
  onNote?.(`Wrote ${mark}, so that no job uploads that folder. If jobs need it, remove the mark and set JOBS_DIR.`);
}
