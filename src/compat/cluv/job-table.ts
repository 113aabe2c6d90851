import { posix } from 'node:path';
import type { SbatchOption } from '../../config/sbatch/options.ts';
import { resolvePaths } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { literalTemplate, variablesIn } from '../../job/shell-words.ts';
import { type JobScript, readJobScript } from './job-script.ts';
import type { Layout } from './layout.ts';
import { type Place, placesOf, sbatchEntry } from './places.ts';
import type { Project } from './project.ts';
import type { ClusterSettings } from './settings.ts';
import { type Variables, variablesOf } from './tables.ts';

/** The job as one cluster would get it. */
export interface Entry {
  cluster: ClusterSettings;
  script: JobScript;
  variables: Variables;
  places: Place[];
  /** What the cluster made of the paths that must be known before sbatch is called. */
  expansions?: Map<string, string>;
}

export function entryFor(
  project: Project,
  cluster: ClusterSettings,
  typed: { script?: string; flags: SbatchOption[] },
  warn: (text: string) => void,
): Entry {
  const file = typed.script ?? cluster.script;
  if (!file)
    throw usageError(
      `No job script is named for ${cluster.name}.`,
      'Put one after the cluster, or set job_script_path.',
    );
  const script = readJobScript(file, [project.settings.folder, project.options.cwd]);
  if (script.warning) warn(script.warning);
  const refuse = (error: unknown): never => {
    throw error;
  };
  const layout = project.layout(cluster);
  const places = placesOf(cluster, typed.flags, { warn, refuse }).map((place) => ({
    ...place,
    output: outputOf(cluster.name, layout, place.output ?? (script.output && literalTemplate(script.output))),
  }));
  return { cluster, script, variables: variablesOf(cluster), places };
}

/** Expands variables in sbatch's flags, and fixes the image that `current.sif` leads to now. */
export async function settled(project: Project, entry: Entry): Promise<Entry> {
  const { cluster, variables, places } = entry;
  const { CONTAINER_PATH: imagePath, ...paths } = variables.paths;
  const image = imagePath ?? literalTemplate(variables.env.CONTAINER_PATH ?? '');
  const templates = places.flatMap(({ flags, output, error }) => [
    ...flags.flatMap(({ input, value = '' }) => (input && variablesIn(value).length ? value : [])),
    ...[output, error].flatMap((pattern) => pattern || []),
  ]);
  const hasImage = Boolean(cluster.imageFolder && image);
  const found = await resolvePaths(cluster.name, hasImage ? [...templates, image] : templates, project.options);
  const expansions = new Map(templates.map((template, index) => [template, found[index]?.expanded ?? template]));
  const real = found[templates.length]?.real;
  if (hasImage && !real) project.warn(`${cluster.name} has no ${image} yet, which CONTAINER_PATH names.`);
  const pinned = real ? { ...variables, paths, env: { ...variables.env, CONTAINER_PATH: real } } : variables;
  return { ...entry, expansions, variables: pinned };
}

/** The `on_cluster` table of each place, and the secrets that those tables name. */
export function placeTables(entries: Entry[]): { tables: Record<string, object>; secrets: Record<string, string> } {
  const secrets: Record<string, string> = Object.assign({}, ...entries.map(({ variables }) => variables.secrets));
  // Secrets are read from one environment, and any other way would put their values on record.
  for (const { variables } of entries) {
    const differing = Object.keys(variables.secrets).find((key) => secrets[key] !== variables.secrets[key]);
    if (differing)
      throw usageError(
        `The secret ${differing} differs between the clusters, and a race has one value for it.`,
        `Name one cluster, or set ${differing} = "$NAME" and export NAME in your profile on each.`,
      );
  }
  const tables = entries.flatMap(({ script, variables, places, expansions }) =>
    places.map(({ name, flags, jobName = script.jobName, output, error, openMode }) => {
      const expanded = (value: string): string => expansions?.get(value) ?? value;
      const table = {
        script: script.path,
        name: jobName,
        native_name: jobName,
        sbatch: flags.map(({ name, value, input }) =>
          sbatchEntry({ name, value: value && input ? expanded(value) : value }),
        ),
        env: {
          ...variables.env,
          SBATCH_OUTPUT: output && expanded(output),
          SBATCH_ERROR: error && expanded(error),
          SBATCH_OPEN_MODE: openMode,
        },
        paths: variables.paths,
        secrets: Object.keys(variables.secrets),
      };
      return [name, table] as const;
    }),
  );
  return { tables: Object.fromEntries(tables), secrets };
}

/** The log is opened before the job's links exist, so a path through the results link is spelled out. */
function outputOf(cluster: string, { results, resultsLink }: Layout, given: string | undefined): string | undefined {
  if (!results) return given;
  const path = posix.normalize(given ?? `${resultsLink}/${cluster}_%j/slurm-%j.out`);
  return path.startsWith(`${resultsLink}/`) ? results + path.slice(resultsLink.length) : given;
}
