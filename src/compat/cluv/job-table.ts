import { join, posix } from 'node:path';
import { usageError } from '../../errors.ts';
import { resolvePaths, type SbatchOption, sbatch } from '../../index.ts';
import { expand, literalTemplate, variablesIn } from '../../text/shell-words.ts';
import { chunked } from './chunks.ts';
import { hasArray, type JobScript, readJobScript } from './job-script.ts';
import type { Layout } from './layout.ts';
import { type OwnCopy, type Site, startOf } from './own-copy.ts';
import type { Project } from './project.ts';
import { type ClusterSettings, isEarlyForm } from './settings.ts';
import { type Variables, variablesOf } from './tables.ts';
import { sbatchEntry, type Target, targetsOf } from './targets.ts';

/** The job as one cluster would get it. */
export interface Entry {
  cluster: ClusterSettings;
  script: JobScript;
  variables: Variables;
  targets: Target[];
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
  const ownOutput = literalTemplate(sbatch.valueIn(script.directives, 'output') ?? '') || undefined;
  const keepsOutput = isEarlyForm(cluster);
  const targets = targetsOf(cluster, typed.flags, { warn, refuse }).map((target) => {
    const flags = typed.chunkHours ? chunked(target.flags, script, typed.chunkHours) : target.flags;
    if (ownOutput && !keepsOutput && !target.output)
      warn(`The log goes under results_path, where sync finds it, and not to the --output of ${file}.`);
    const given = target.output ?? (keepsOutput ? ownOutput : undefined);
    return { ...target, flags, output: outputOf(cluster.name, layout, given, hasArray(flags)) };
  });
  const variables = variablesOf(cluster);
  return {
    cluster,
    script,
    variables: { ...variables, env: { ...variables.env, CLUV_CLUSTER: cluster.name } },
    targets,
  };
}

/** Expands variables in sbatch's flags, and fixes the image that `current.sif` leads to now. */
export async function settled(project: Project, entry: Entry): Promise<Entry> {
  const { cluster, variables, targets } = entry;
  const { CONTAINER_PATH: imagePath, ...paths } = variables.paths;
  const image = imagePath ?? literalTemplate(variables.env.CONTAINER_PATH ?? '');
  const templates = targets.flatMap(({ flags, output, error, input, chdir }) => [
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

/** A target's flags, with their variables expanded if the entry is settled. */
export function flagsOf({ expansions }: Entry, { flags }: Target): SbatchOption[] {
  return flags.map(({ name, value, input }) => ({ name, value: (value && input && expansions?.get(value)) ?? value }));
}

/** The `on_cluster` table of a target. Before the cluster has been asked, there is no `own`. */
export function targetTable(project: Project, entry: Entry, target: Target, own: Partial<OwnCopy>): object {
  const { script, variables, expansions, site } = entry;
  const { jobName = script.jobName } = target;
  const expanded = (value: string | undefined): string | undefined => value && (expansions?.get(value) ?? value);
  // Where a path that leaves the project leads is known only once the cluster has been asked.
  const chdir = site || !target.chdir?.includes('..') ? expanded(target.chdir) : undefined;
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
    sbatch: flagsOf(entry, target).map(sbatchEntry),
    env: {
      ...variables.env,
      SBATCH_OUTPUT: expanded(target.output),
      SBATCH_ERROR: expanded(target.error),
      SBATCH_INPUT: expanded(target.input),
      SBATCH_OPEN_MODE: target.openMode,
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
