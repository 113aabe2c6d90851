/** The steps that a new job shares with one that is made from an earlier job. */
import { join } from 'node:path';
import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Command, JobSpec, Secrets } from '../model/spec.ts';
import type { Input } from '../text/input.ts';
import { type ChosenCommand, placeholdersIn } from './command.ts';
import type { Config } from './config.ts';
import { requireGpuShare, type Unhonoured, unhonouredFlags } from './honoured.ts';
import { type JobFolder, resolveOutputs } from './job-folder.ts';
import { gathered, type Layer, latest } from './layers.ts';
import type { Place } from './on.ts';
import { checkPlaceholders, sharedText } from './params/placeholders.ts';
import type { ResolvedParams } from './params/resolve.ts';
import { findUnused } from './params/unused.ts';
import { parseBatchScript, type ScriptFile } from './sbatch/batch-script.ts';
import { resolveSettings } from './settings.ts';
import { typedNamesOf } from './variables.ts';

export interface ResolvedJob {
  cluster: Cluster;
  spec: JobSpec;
  secrets: Secrets;
  /** What the user should be told before the job is submitted. */
  notes: string[];
  /** For `requireHonoured`, which knows the submission's other targets. */
  unhonoured: Unhonoured[];
  /** A note that is worth a question, where there is someone to ask. */
  doubt?: string;
}

/** A job whose cluster, command, parameters and folder are chosen. */
export interface Outline extends Pick<JobSpec, 'name' | 'subfolder' | 'sbatch' | 'sweep' | 'forEach'> {
  cluster: Cluster;
  target: Place | undefined;
  /** As `rankLayers` gives them. */
  layers: Layer[];
  /** This request's flags; and all layers of flags, which in a rerun include earlier ones. */
  flags: Layer;
  typed: Layer[];
  chosen: ChosenCommand;
  command: Command;
  given: ResolvedParams;
  folder: JobFolder;
}

/** All of the spec but its ranks and its origin. */
export function specOf(outline: Outline, config: Config): Pick<ResolvedJob, 'spec' | 'secrets'> {
  const { cluster, layers, typed, command, given, folder, subfolder, sbatch, sweep, forEach } = outline;
  const { secrets, ...settings } = resolveSettings(layers, cluster, config);
  const nativeName = latest(layers, 'native_name');
  if (nativeName && given.axes.length)
    throw nativeName.input.refuse("A sweep's tasks are found by its id.", 'Leave out --native-name or --sweep.');
  const interactive = latest(layers, 'interactive');
  if (interactive?.value) checkInteractive(interactive.input, layers, sweep);
  if (forEach && settings.from)
    throw usageError('--from and --for-each would both set SORTIE_FROM.', 'Give one of the two.');
  const globsOf = (key: 'outputs' | 'checkpoint'): string[] => {
    const setting = latest(layers, key);
    return resolveOutputs(setting, typed.some((layer) => layer[key] === setting) ? subfolder : '');
  };
  const spec: JobSpec = {
    name: latest(layers, 'name')?.value ?? outline.name,
    nativeName: nativeName?.value,
    command,
    subfolder,
    interactive: interactive?.value,
    params: given.params ?? (command.kind === 'script' && command.isTemplate ? { json: '{}' } : undefined),
    sweep,
    forEach,
    ...settings,
    sbatch,
    ...folder,
    typedNames: folder.prepare && typedNamesOf(layers, typed),
    outputs: globsOf('outputs'),
    checkpoint: gathered(globsOf('checkpoint')),
    outputDir: latest(layers, 'output_dir')?.value,
    uploadIgnored: latest(layers, 'upload_ignored')?.value,
    key: latest(layers, 'key')?.value,
  };
  return { spec, secrets };
}

/** Checks the finished spec against what was asked. */
export function review(
  outline: Outline,
  spec: JobSpec,
  config: Config,
): Pick<ResolvedJob, 'notes' | 'doubt' | 'unhonoured'> {
  const { cluster, target, layers, flags, chosen, given } = outline;
  const [placeholder] = placeholdersIn(chosen);
  if (spec.params) checkPlaceholders(spec);
  const unfilled = placeholder && !spec.params && `The job has no parameters, so {{${placeholder}}} stays as it is.`;
  requireGpuShare(layers, { cluster, spec }, target);
  const unhonoured = unhonouredFlags(flags, { cluster, spec }, target);
  const { note, doubt } = findUnused(spec, given, join(config.project, spec.subfolder));
  return { notes: [unfilled, note].flatMap((text) => text || []), doubt, unhonoured };
}

export function parseScript(
  chosen: ChosenCommand,
  { params, axes }: ResolvedParams,
  cwd: string,
): ScriptFile | undefined {
  if (chosen.kind !== 'script') return undefined;
  const values = { params, sweep: { axes } };
  const textFor = (key: string) => sharedText(values, key, 'stands in an #SBATCH line');
  return parseBatchScript(chosen, cwd, chosen.isTemplate ? textFor : undefined);
}

function checkInteractive(input: Input, layers: Layer[], sweep: JobSpec['sweep']): void {
  if (sweep)
    throw input.refuse(
      'A sweep cannot be interactive.',
      `Leave out ${sweep.array ? '--array' : '--sweep'} or --interactive.`,
    );
  if (latest(layers, 'time')) return;
  throw input.refuse('An interactive job holds its resources until its time limit.', 'Give it one, as with --time 4h.');
}
