import { join, posix } from 'node:path';
import type { SbatchOption } from '../../config/sbatch/options.ts';
import { usageError } from '../../errors.ts';
import { resolvePaths } from '../../index.ts';
import { expand, literalTemplate, variablesIn } from '../../text/shell-words.ts';
import { chunked } from './chunks.ts';
import { type JobScript, readJobScript } from './job-script.ts';
import type { Layout } from './layout.ts';
import { type OwnCopy, type Site, startOf } from './own-copy.ts';
import { type Place, placesOf, sbatchEntry } from './places.ts';
import type { Project } from './project.ts';
import { type ClusterSettings, isEarlyForm } from './settings.ts';
import { type Variables, variablesOf } from './tables.ts';

/** The job as one cluster would get it. */
export interface Entry {
  cluster: ClusterSettings;
  script: JobScript;
  variables: Variables;
  places: Place[];
  /** What the cluster made of the paths that must be known before sbatch is called. */
  expansions?: Map<string, string>;
  site?: Site;
}

/** What the command line asks of the job. */
export interface Typed {
  script?: string;
  flags: SbatchOption[];
  chunkHours?: number;
}

export function entryFor(
  project: Project,
  cluster: ClusterSettings,
  typed: Typed,
  warn: (text: string) => void,
): Entry {
  const { settings, options } = project;
  const file = typed.script ?? (cluster.script && (expand(cluster.script, options.env) ?? cluster.script));
  if (!file)
    throw usageError(
      `No job script is named for ${cluster.name}.`,
      'Put one after the cluster, or set job_script_path.',
    );
  const script = readJobScript(file, [join(settings.folder, settings.member), settings.folder, options.cwd]);
  const refuse = (error: unknown): never => {
    throw error;
  };
  const layout = project.layout(cluster);
  const ownOutput = script.output && literalTemplate(script.output);
  const keepsOutput = isEarlyForm(cluster);
  const places = placesOf(cluster, typed.flags, { warn, refuse }).map((place) => {
    const flags = typed.chunkHours ? chunked(place.flags, script, typed.chunkHours) : place.flags;
    if (ownOutput && !keepsOutput && !place.output)
      warn(`The log goes under results_path, where sync finds it, and not to the --output of ${file}.`);
    const given = place.output ?? (keepsOutput ? ownOutput : undefined);
    return { ...place, flags, output: outputOf(cluster.name, layout, given, hasArray(flags)) };
  });
  const variables = variablesOf(cluster);
  return {
    cluster,
    script,
    variables: { ...variables, env: { ...variables.env, CLUV_CLUSTER: cluster.name } },
    places,
  };
}

export function hasArray(flags: SbatchOption[]): boolean {
  return flags.some(({ name }) => name === 'array');
}

/** Expands variables in sbatch's flags, and fixes the image that `current.sif` leads to now. */
export async function settled(project: Project, entry: Entry): Promise<Entry> {
  const { cluster, variables, places } = entry;
  const { CONTAINER_PATH: imagePath, ...paths } = variables.paths;
  const image = imagePath ?? literalTemplate(variables.env.CONTAINER_PATH ?? '');
  const templates = places.flatMap(({ flags, output, error, input, chdir }) => [
    ...flags.flatMap(({ input, value = '' }) => (input && variablesIn(value).length ? value : [])),
    ...[output, error, input, chdir].flatMap((pattern) => pattern || []),
  ]);
  const hasImage = Boolean(cluster.imageFolder && image);
  const found = await resolvePaths(cluster.name, hasImage ? [...templates, image] : templates, project.options);
  const expansions = new Map(templates.map((template, index) => [template, found[index]?.expanded ?? template]));
  const real = found[templates.length]?.real;
  if (hasImage && !real) project.warn(`${cluster.name} has no ${image} yet, which CONTAINER_PATH names.`);
  const pinned = real ? { ...variables, paths, env: { ...variables.env, CONTAINER_PATH: real } } : variables;
  return { ...entry, expansions, variables: pinned };
}

/** A place's flags, with their variables expanded if the entry is settled. */
export function flagsOf({ expansions }: Entry, { flags }: Place): SbatchOption[] {
  return flags.map(({ name, value, input }) => ({ name, value: (value && input && expansions?.get(value)) ?? value }));
}

/** The `on_cluster` table of a place. Before the cluster has been asked, there is no `own`. */
export function placeTable(project: Project, entry: Entry, place: Place, own: Partial<OwnCopy>): object {
  const { script, variables, expansions, site } = entry;
  const { jobName = script.jobName } = place;
  const expanded = (value: string | undefined): string | undefined => value && (expansions?.get(value) ?? value);
  // Where a path that leaves the project leads is known only once the cluster has been asked.
  const chdir = site || !place.chdir?.includes('..') ? expanded(place.chdir) : undefined;
  return {
    script: {
      file: script.path,
      text: own.text,
      prolog: own.prolog,
      chdir: startOf(project.settings, site?.checkout, chdir),
    },
    run: own.args,
    name: jobName,
    native_name: jobName,
    sbatch: flagsOf(entry, place).map(sbatchEntry),
    env: {
      ...variables.env,
      SBATCH_OUTPUT: expanded(place.output),
      SBATCH_ERROR: expanded(place.error),
      SBATCH_INPUT: expanded(place.input),
      SBATCH_OPEN_MODE: place.openMode,
    },
    paths: variables.paths,
    secrets: Object.keys(variables.secrets),
  };
}

/** The log is opened before the job's links exist, so a path through the results link is spelled out. */
function outputOf(
  cluster: string,
  { results, resultsLink }: Layout,
  given: string | undefined,
  isArray: boolean,
): string | undefined {
  if (!results) return given;
  const usual = isArray ? `${cluster}_%A/slurm-%A_%a.out` : `${cluster}_%j/slurm-%j.out`;
  const path = posix.normalize(given ?? `${resultsLink}/${usual}`);
  return path.startsWith(`${resultsLink}/`) ? results + path.slice(resultsLink.length) : given;
}
