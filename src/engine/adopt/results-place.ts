import { lstatSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_FILE } from '../../config/project-folder.ts';
import { systemCode } from '../../errors.ts';
import type { Carried } from '../../model/carried.ts';
import { publicId } from '../../model/race.ts';
import { RESULTS_MARK } from '../../model/results-mark.ts';
import { readTextIfAny } from '../../system/files.ts';
import { RUNS_FOLDER } from '../results/output-dir.ts';

/** A record may name any path. It counts only where this machine shows it to be one of the user's projects. */
export function projectHere({ project }: Carried, current: string): string {
  const isOwn = (name: string): boolean =>
    lstatSync(join(project, name), { throwIfNoEntry: false })?.uid === process.getuid?.();
  const isProject = (): boolean => realpathSync.native(project) === project && [RUNS_FOLDER, PROJECT_FILE].some(isOwn);
  return holds(isProject) ? project : current;
}

/** Likewise, an `output_dir` counts only if this very job has claimed it on this machine. */
export function outputDirHere(carried: Carried): string | undefined {
  const { outputDir } = carried.spec;
  const isClaimed = (): boolean => readTextIfAny(join(outputDir ?? '', RESULTS_MARK))?.trim() === publicId(carried);
  return outputDir && holds(isClaimed) ? outputDir : undefined;
}

function holds(look: () => boolean): boolean {
  try {
    return look();
  } catch (error) {
    if (!systemCode(error)) throw error;
    return false;
  }
}
