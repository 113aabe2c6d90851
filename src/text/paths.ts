import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The absolute form of a path on this machine, which may start with `~`. */
export function localPath(path: string, folder: string, env: NodeJS.ProcessEnv): string {
  return resolve(folder, /^~(\/|$)/.test(path) ? join(env.HOME || homedir(), path.slice(1)) : path);
}

export function selfAndParents(path: string): string[] {
  return [path, ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))];
}

/** Whether a normalised relative path leaves the folder that it starts from. */
export function leadsOut(path: string): boolean {
  return /^\.\.(\/|$)/.test(path);
}
