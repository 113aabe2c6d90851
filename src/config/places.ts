import { lstatSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { messageOf, usageError } from '../job/errors.ts';

export const PROJECT_FILE = 'sortie.toml';

/** Both default to this process's own. */
export interface Surroundings {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

export interface Places {
  /** The real path of the current folder. */
  cwd: string;
  /** The folder of the nearest `sortie.toml` at or above `cwd`, else `cwd`. */
  project: string;
  /** Where sortie keeps its state. */
  home: string;
  /** The user's configuration file, which need not exist. */
  userFile: string;
}

/** Reads no configuration, so that commands which only look at jobs start fast and survive a broken file. */
export function findPlaces({ cwd: given, env = process.env }: Surroundings = {}): Places {
  const cwd = realFolder(given);
  const chosen = (path: string | undefined) => (path ? localPath(path, cwd, env) : undefined);
  // The XDG specification says to ignore relative values.
  const xdg = (path: string | undefined, fallback: string) =>
    join(path && isAbsolute(path) ? path : localPath(fallback, cwd, env), 'sortie');
  return {
    cwd,
    project: nearestProject(cwd) ?? cwd,
    home: chosen(env.SORTIE_HOME) ?? xdg(env.XDG_STATE_HOME, '~/.local/state'),
    userFile: chosen(env.SORTIE_CONFIG) ?? join(xdg(env.XDG_CONFIG_HOME, '~/.config'), 'config.toml'),
  };
}

/** The absolute form of a path on this machine, which may start with `~`. */
export function localPath(path: string, folder: string, env: NodeJS.ProcessEnv): string {
  return resolve(folder, /^~(\/|$)/.test(path) ? join(env.HOME || homedir(), path.slice(1)) : path);
}

/** True for a dangling link too, so that reading it fails aloud. */
export function isPresent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

export function realPathIfAny(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

function realFolder(folder = '.'): string {
  try {
    return realpathSync.native(folder);
  } catch (error) {
    throw usageError(`Cannot use the current folder: ${messageOf(error)}.`, 'Change to a folder that exists.');
  }
}

function nearestProject(folder: string): string | undefined {
  if (isPresent(join(folder, PROJECT_FILE))) return folder;
  return dirname(folder) === folder ? undefined : nearestProject(dirname(folder));
}
