import { homedir } from 'node:os';
import { join } from 'node:path';
import { usageError } from '../errors.ts';
import { isPresent, isWithin, realPathIfAny } from '../system/local-paths.ts';

export const PROJECT_FILE = 'sortie.toml';

const TEMPORARY_FOLDERS = ['/tmp', '/var/tmp', '/dev/shm'];

/** The folder of the nearest `sortie.toml` at or above `cwd`. The search ends at a git root, and below a home or /tmp. */
export function nearestProject(cwd: string, env: NodeJS.ProcessEnv): string | undefined {
  for (let folder = cwd; !whyNoProject(folder, env); folder = join(folder, '..')) {
    if (isPresent(join(folder, PROJECT_FILE))) return folder;
    if (isPresent(join(folder, '.git'))) break;
  }
  return undefined;
}

/** Refuses to upload a folder that holds far more than one project, such as keys or other users' files. */
export function requireProjectFolder({ project, env }: { project: string; env: NodeJS.ProcessEnv }): void {
  const why = whyNoProject(project, env);
  if (!why) return;
  throw usageError(
    `${project} ${why}, and so is not a project that sortie can send.`,
    "Change to the project's own folder. A job that needs no files from here takes --sync none.",
  );
}

/** `folder` is a real path. */
export function whyNoProject(folder: string, env: NodeJS.ProcessEnv): string | undefined {
  const homes = [env.HOME || homedir(), homedir()].map(realPathIfAny);
  if (homes.includes(folder)) return 'is your home folder';
  if (folder === '/' || homes.some((home) => isWithin(home, folder))) return 'holds your home folder';
  const temporary = [...TEMPORARY_FOLDERS, env.TMPDIR || []].flat().map(realPathIfAny);
  return temporary.includes(folder) ? 'is a folder for temporary files' : undefined;
}
