import { resolve } from 'node:path';
import { configuration, requireTrust } from '../../index.ts';
import { CONNECTS, type Guarded, type GuardedFile, guarded, SENDS_FILE, WRITES_OUTSIDE } from '../../model/guarded.ts';
import { outsideOf } from '../../system/local-paths.ts';
import { expand } from '../../text/shell-words.ts';
import type { FindGuards, Where } from '../front-end.ts';
import { importer } from './importer.ts';
import { clusterHere } from './layout.ts';
import { readSettings, type Settings } from './settings.ts';

export const findGuards: FindGuards = (folder, where) =>
  importer.find(folder, where.env).map((file) => guardsOf(readSettings(file, where.env), where).all);

/** `hosts` is for a command that goes to clusters which the user did not name, and `files` for one that sends or fetches. */
export function requireTrusted(settings: Settings, where: Where, part: 'hosts' | 'files'): void {
  const guards = guardsOf(settings, where);
  requireTrust(guards.all, where, guards[part]);
}

function guardsOf(settings: Settings, where: Where) {
  const config = configuration({ ...where, config: undefined, userOnly: true });
  const hosts = [...settings.clusters.keys()]
    .filter((name) => !config.clusters.has(name))
    .map((name) => guarded(['tool', 'cluv', 'clusters'], name, CONNECTS));
  const files = fileGuards(settings, where.env);
  const all: GuardedFile = { file: settings.file, folder: settings.folder, settings: [...hosts, ...files] };
  return { all, hosts, files };
}

function fileGuards(settings: Settings, ambient: NodeJS.ProcessEnv): Guarded[] {
  const { folder, common, clusters, dataSource, localEnv, resultsLink } = settings;
  const env = { ...ambient };
  for (const [name, value] of localEnv) env[name] = expand(value, env);
  const leaving = (key: string, path: string | undefined, effect: string): Guarded[] => {
    const outside = path && outsideOf(folder, resolve(folder, path));
    return outside ? [guarded(['tool', 'cluv', key], outside, effect)] : [];
  };
  // A path with a variable that this machine lacks is used only on clusters.
  const writing = (key: string, path: string | undefined): Guarded[] =>
    [env, ambient].flatMap((variables) => leaving(key, path && expand(path, variables), WRITES_OUTSIDE));
  const tables = [common, ...clusters.values()];
  const here = [common, clusters.get(clusterHere(ambient) ?? '') ?? []].flat();
  const targets = Object.fromEntries(tables.map(({ name, datasetsPath }) => [name || 'here', datasetsPath]));
  const copying = dataSource && { ...dataSource, to: targets, env: Object.fromEntries(localEnv) };
  const found = [
    ...(copying ? [guarded(['tool', 'cluv', 'data_source'], copying, 'copies a folder between machines')] : []),
    ...here.flatMap(({ resultsPath }) => writing('results_path', resultsPath)),
    // The link itself leads to the results, so only its folder counts.
    ...leaving('results_symlink', `${resultsLink}/..`, WRITES_OUTSIDE),
    ...tables.flatMap(({ script }) => leaving('job_script_path', script, SENDS_FILE)),
  ];
  return [...new Map(found.map((setting) => [`${setting.key}${setting.value}`, setting])).values()];
}
