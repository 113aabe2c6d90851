import { homedir } from 'node:os';
import { basename, posix, relative } from 'node:path';
import { realPathIfAny } from '../../config/index.ts';
import { literalTemplate } from '../../job/shell-words.ts';
import type { ClusterSettings, Settings } from './settings.ts';

/** Where a project keeps things on one cluster. `~` and `$NAME` expand there. */
export interface Layout {
  results?: string;
  /** The name under which a job finds the results folder in its own. */
  resultsLink: string;
  datasets?: string;
  links: Record<string, string>;
}

function isRelative(path: string): boolean {
  return !/^[/~$]/.test(path);
}

/** A relative path is in cluv's own checkout, so what is there already stays in use, and each job gets a link to it. */
export function layoutOf(settings: Settings, cluster: ClusterSettings, env: NodeJS.ProcessEnv): Layout {
  const { resultsPath, datasetsPath, projectDir = literalTemplate(pathFromHome(settings.folder, env)) } = cluster;
  const checkout = isRelative(projectDir) ? `~/${projectDir}` : projectDir;
  const [results, datasets] = [resultsPath, datasetsPath].map((path) =>
    path && isRelative(path) ? posix.join(checkout, path) : path,
  );
  const resultsLink = posix.join(resultsPath && isRelative(resultsPath) ? resultsPath : settings.resultsLink, '.');
  const links = {
    ...(results && { [resultsLink]: results }),
    ...(datasets && datasetsPath && isRelative(datasetsPath) && { [datasetsPath]: datasets }),
  };
  return { results, resultsLink, datasets, links };
}

function pathFromHome(folder: string, env: NodeJS.ProcessEnv): string {
  const path = relative(realPathIfAny(env.HOME || homedir()), folder);
  return /^(\.\.(\/|$)|$)/.test(path) ? basename(folder) : path;
}
