import { realpathSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { messageOf, usageError } from '../errors.ts';
import { isWithin, realPathIfAny } from '../system/local-paths.ts';
import { localPath } from '../text/paths.ts';
import { nearestProject } from './project-folder.ts';

/** The sections of a configuration file, with the same keys. */
export interface ConfigTables {
  defaults?: Record<string, unknown>;
  clusters?: Record<string, Record<string, unknown>>;
  jobs?: Record<string, Record<string, unknown>>;
}

export interface Surroundings {
  /** The folder to work from. By default, this process's own. */
  cwd?: string;
  /** By default, this process's own. It gives the `SORTIE_*` settings, and ssh and local jobs inherit it. */
  env?: NodeJS.ProcessEnv;
  /** The project's folder, at or above `cwd`. By default that of the nearest `sortie.toml`, else `cwd`. */
  project?: string;
  /** Configuration that beats the files. Its relative paths start from the project. */
  config?: ConfigTables;
}

export interface Places {
  /** The real path of the current folder. */
  cwd: string;
  /** The folder of the nearest `sortie.toml` at or above `cwd`, up to the git root. Else `cwd`. */
  project: string;
  /** Where sortie keeps its state. */
  home: string;
  /** The user's configuration file, which need not exist. */
  userFile: string;
}

/** Reads no configuration, so that commands which only look at jobs start fast and survive a broken file. */
export function findPlaces({ cwd: given, env = process.env, project }: Surroundings = {}): Places {
  const cwd = realFolder(given);
  const chosen = (path: string | undefined) => (path ? localPath(path, cwd, env) : undefined);
  // The XDG specification says to ignore relative values.
  const xdg = (path: string | undefined, fallback: string) =>
    join(path && isAbsolute(path) ? path : localPath(fallback, cwd, env), 'sortie');
  return {
    cwd,
    project: project === undefined ? (nearestProject(cwd, env) ?? cwd) : folderAround(cwd, project),
    home: chosen(env.SORTIE_HOME) ?? xdg(env.XDG_STATE_HOME, '~/.local/state'),
    userFile: chosen(env.SORTIE_CONFIG) ?? join(xdg(env.XDG_CONFIG_HOME, '~/.config'), 'config.toml'),
  };
}

function realFolder(folder = '.'): string {
  try {
    return realpathSync.native(folder);
  } catch (error) {
    throw usageError(`Cannot use the current folder: ${messageOf(error)}.`, 'Change to a folder that exists.');
  }
}

function folderAround(cwd: string, project: string): string {
  const folder = realPathIfAny(resolve(cwd, project));
  if (isWithin(cwd, folder)) return folder;
  throw usageError(`${cwd} is not in the project ${folder}.`, 'Work from a folder inside it.');
}
