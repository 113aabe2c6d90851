import { homedir, hostname } from 'node:os';
import { basename, posix, relative } from 'node:path';
import { realPathIfAny } from '../../system/local-paths.ts';
import { literalTemplate } from '../../text/shell-words.ts';
import type { ClusterSettings, Settings } from './settings.ts';

/** Where a project keeps things on one cluster. `~` and `$NAME` expand there. */
export interface Layout {
  /** The checkout of the whole repository. */
  repository: string;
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
  const { resultsPath, datasetsPath, projectDir } = cluster;
  const { prefix, member } = settings;
  const configured = projectDir && (isRelative(projectDir) ? `~/${projectDir}` : projectDir).replace(/\/+$/, '');
  // project_dir names the project, which may lie some folders down in the repository.
  const repository = configured
    ? (prefix ? prefix.split('/') : []).reduce((path) => (path.includes('/') ? posix.dirname(path) : path), configured)
    : usualPlace(settings.repository, cluster.name, env);
  const checkout = posix.join(repository, literalTemplate(prefix));
  const [results, datasets] = [resultsPath, datasetsPath].map((path) =>
    path && isRelative(path) ? posix.join(checkout, path) : path,
  );
  const resultsLink = posix.join(resultsPath && isRelative(resultsPath) ? resultsPath : settings.resultsLink, '.');
  const links = {
    ...(results && { [resultsLink]: results, [posix.join(member, resultsLink)]: results }),
    ...(datasets && datasetsPath && isRelative(datasetsPath) && { [datasetsPath]: datasets }),
  };
  return { repository, results, resultsLink, datasets, links };
}

/** The same path from the home as here. On the cluster itself, that is the folder that the user is in. */
function usualPlace(folder: string, cluster: string, env: NodeJS.ProcessEnv): string {
  if (cluster === clusterHere(env)) return literalTemplate(folder);
  const path = relative(realPathIfAny(env.HOME || homedir()), folder);
  return `~/${literalTemplate(/^(\.\.(\/|$)|$)/.test(path) ? basename(folder) : path)}`;
}

/** The cluster that this machine belongs to. */
export function clusterHere(env: NodeJS.ProcessEnv): string | undefined {
  return env.CC_CLUSTER || (hostname().endsWith('.server.mila.quebec') ? 'mila' : undefined);
}
