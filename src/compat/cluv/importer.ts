import { relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isKind, messageOf } from '../../errors.ts';
import { readTomlFile } from '../../system/toml-file.ts';
import { variablesIn } from '../../text/shell-words.ts';
import type { Converted, Importer } from '../front-end.ts';
import { layoutOf } from './layout.ts';
import { cluvTableOf, nearestPyproject, settingsFileFor } from './pyproject.ts';
import { type ClusterSettings, readSettings, type Settings } from './settings.ts';
import { accessTables, projectKeys, variablesOf } from './tables.ts';
import { type Listener, sbatchEntry, targetsOf } from './targets.ts';

type Table = Record<string, unknown>;

export const importer: Importer = {
  find(folder, env) {
    const nearest = nearestPyproject(folder);
    const file = nearest && settingsFileFor(nearest, env);
    return file && hasCluvTable(file, env) ? [file] : [];
  },

  recognises(file, env) {
    try {
      return hasCluvTable(file, env);
    } catch (error) {
      // Another tool's file need not be TOML.
      if (isKind(error, 'usage') && !file.endsWith('pyproject.toml')) return false;
      throw error;
    }
  },

  convert: (files, folder, env) => files.map((file) => convert(file, folder, env)),
};

function convert(file: string, folder: string, env: NodeJS.ProcessEnv): Converted {
  const settings = readSettings(resolve(file), env);
  const leftOut = new Set<string>();
  const listener: Listener = { warn: (text) => leftOut.add(text), refuse: (error) => leftOut.add(messageOf(error)) };
  const all = settings.clusters.size ? [...settings.clusters.values()] : [settings.common];
  const siteTables = all.map((cluster) => siteTable(settings, cluster, env, listener));
  const targets = all.flatMap((cluster) => jobTables(settings, cluster, folder, listener));
  // Not in [defaults], which the file may have already, and which would also hold on other clusters.
  const everywhere = { ...projectKeys(settings), require_clean: true };
  const defaults = settings.clusters.size ? {} : { ...everywhere, ...siteTables[0] };
  const job = takeCommon(targets.map(([, table]) => table));
  const access = Object.entries(accessTables(settings, { cwd: folder, env }));
  const clusters = Object.fromEntries(
    access.map(([name, table], at) => [name, { ...table, ...everywhere, ...siteTables[at] }]),
  );
  const named = targets.filter(([name]) => name);
  const jobs = { cluv: { on: named.map(([name]) => name), ...job, on_cluster: Object.fromEntries(named) } };
  return { file, config: pruned({ defaults, clusters, jobs }), leftOut: [...leftOut, ...copiesLeftOut(settings)] };
}

function hasCluvTable(file: string, env: NodeJS.ProcessEnv): boolean {
  return cluvTableOf(readTomlFile(file, env)) !== undefined;
}

/** What any job on the cluster gets. */
function siteTable(settings: Settings, cluster: ClusterSettings, env: NodeJS.ProcessEnv, { warn }: Listener): Table {
  // The job table has the others as flags.
  const ownVariables = new Map([...cluster.env].filter(([name]) => !name.startsWith('SBATCH_')));
  const { secrets, ...variables } = variablesOf({ ...cluster, env: ownVariables });
  for (const name of Object.keys(secrets)) warn(`The value of ${name} is a secret. Export it, or put it in .env.`);
  if (cluster.imageFolder) warn('How the container is built. CONTAINER_PATH names its image.');
  return { ...variables, secrets: Object.keys(secrets), links: layoutOf(settings, cluster, env).links };
}

/** sbatch's flags go in a job table, since only there do they beat a script's directives, as they do in cluv. */
function jobTables(
  settings: Settings,
  cluster: ClusterSettings,
  folder: string,
  listener: Listener,
): [string, Table][] {
  const script = cluster.script && relative(folder, resolve(settings.folder, cluster.script));
  const targets = targetsOf(cluster, [], listener);
  const apart = targets.filter(({ name }, index) => index === targets.findIndex((other) => other.name === name));
  if (apart.length < targets.length)
    listener.warn(`A further sbatch_args table of ${cluster.name} with the same partition and account.`);
  return apart.map(({ name, flags, jobName, output, error, input, chdir, waits, isTest }) => {
    if (input || chdir || waits || isTest) listener.warn("sbatch's --input, --chdir, --wait and --test-only.");
    for (const file of [output, error].filter(Boolean))
      listener.warn(`The output file ${file}: the log is downloaded as sortie-runs/ID/sortie.log.`);
    const entries = flags.flatMap((flag) => {
      if (!variablesIn(flag.value ?? '').length) return sbatchEntry(flag);
      listener.warn(`${flag.input?.where}: sortie does not expand variables in sbatch's options. Spell this one out.`);
      return [];
    });
    return [name, { script, native_name: jobName, sbatch: entries }];
  });
}

function copiesLeftOut({ clusters, dataSource, localEnv }: Settings): string[] {
  const hasResults = [...clusters.values()].some(({ resultsPath }) => resultsPath);
  return [
    hasResults &&
      'Making and fetching results_path. It must exist on each cluster, and `sortie copy CLUSTER:PATH FOLDER` fetches it.',
    dataSource && 'data_source and datasets_path. Send datasets with `sortie copy FOLDER CLUSTER:PATH`.',
    localEnv.size > 0 &&
      `[tool.cluv.local] env (${[...localEnv.keys()].join(', ')}). Export what you need on this machine.`,
  ].filter((sentence) => typeof sentence === 'string');
}

/** Takes out of the tables what they all have, down to single options, and gives that. */
function takeCommon(tables: Table[]): Table {
  const common: Table = {};
  for (const [key, first] of Object.entries(tables[0] ?? {})) {
    const values = tables.map((table) => table[key]);
    if (Array.isArray(first)) {
      const shared = first.filter((item) => values.every((list) => (list as unknown[]).includes(item)));
      for (const table of tables) table[key] = (table[key] as unknown[]).filter((item) => !shared.includes(item));
      common[key] = shared;
    } else if (values.every((value) => value === first)) {
      for (const table of tables) delete table[key];
      common[key] = first;
    }
  }
  return common;
}

/** Without the keys that have no value, or an empty list or table. */
function pruned(table: Table): Table {
  const entries = Object.entries(table).map(([key, value]) => [
    key,
    typeof value === 'object' && !Array.isArray(value) ? pruned(value as Table) : value,
  ]);
  return Object.fromEntries(
    entries.filter(([, value]) => ![undefined, [], {}].some((empty) => isDeepStrictEqual(value, empty))),
  );
}
