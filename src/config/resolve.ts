import { basename, join, relative } from 'node:path';
import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { JobSpec, Secrets } from '../model/spec.ts';
import type { Input } from '../text/input.ts';
import { variableName } from '../text/readers.ts';
import { type ChosenCommand, chooseCommand, nothingToRun, placeholdersIn } from './command.ts';
import type { Config } from './config.ts';
import { requireGpuShare, type Unhonoured, unhonouredFlags, unhonouredScript } from './honoured.ts';
import { type JobFolder, resolveFolder, resolveOutputs } from './job-folder.ts';
import { gathered, type Layer, latest } from './layers.ts';
import { keepOrigin } from './origin.ts';
import { withOverrides } from './params/overrides.ts';
import { checkPlaceholders, sharedText } from './params/placeholders.ts';
import { type ResolvedParams, resolveParams } from './params/resolve.ts';
import { sweepOf } from './params/sweep.ts';
import { findUnused } from './params/unused.ts';
import { requireProjectFolder } from './project-folder.ts';
import { settleRanks } from './ranks.ts';
import type { JobRequest } from './request.ts';
import { parseBatchScript, type ScriptFile } from './sbatch/batch-script.ts';
import { scriptCommand } from './sbatch/script-command.ts';
import { lastingSecretName } from './secrets.ts';
import { rankLayers, resolveLimits, resolveSettings } from './settings.ts';
import { requireTrustedSetup, stackLayers } from './stack.ts';
import { resolveListedSecrets, typedNamesOf } from './variables.ts';

/** What an interactive job runs if it is given nothing. */
const IDLE: ChosenCommand = { kind: 'argv', argv: ['sleep', String(2 ** 31 - 1)] };

/** A command on a login node runs once, whatever the cluster's table asks for jobs. */
const ONE_PROCESS = { fields: { nodes: undefined, sbatch: [], requeue: undefined }, notes: [] };

export type SecretRequest = Pick<JobRequest, 'on' | 'job' | 'secrets' | 'secretFiles' | 'envFile'>;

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
  /** What its job table says of its part in a pipeline. */
  step?: Pick<Layer, 'needs' | 'inputs'>;
}

export interface ResolvedUpload
  extends JobFolder,
    Pick<JobSpec, 'envFiles' | 'limits' | 'requireClean' | 'uploadIgnored'> {
  cluster: Cluster;
}

/** Settles a request against the configuration. It reads the files that the job names, and changes nothing. */
export function resolveJob(
  config: Config,
  request: JobRequest,
  { sendsFolder = true, isScheduled = true } = {},
): ResolvedJob {
  const { cluster, target, inherited, own, tables, variables, flags } = stackLayers(config, request);
  requireTrustedSetup(config, request.job);
  const interactive = latest(own, 'interactive');
  const written = chooseCommand(own) ?? (interactive?.value ? IDLE : undefined);
  if (!written) throw nothingToRun(config, request.job);
  const given = resolveParams({ own, flags, set: request.set, env: config.env, placeholders: placeholdersIn(written) });
  const chosen = given.overrides ? withOverrides(written, given.overrides) : written;
  const script = parseScript(chosen, given, config.cwd);
  const { layers, directives, sbatch } = rankLayers(cluster, { inherited, script: script?.layer ?? {}, own });
  const folder = resolveFolder(layers, cluster, config);
  if (sendsFolder && folder.sync !== 'none') requireProjectFolder(config);
  const startsAtRoot = folder.sync === 'none' || (request.job !== undefined && !flags.script && !flags.template);
  const subfolder = startsAtRoot ? '' : relative(config.project, config.cwd);
  const { secrets, ...settings } = resolveSettings(layers, cluster, config);
  const nativeName = latest(layers, 'native_name');
  if (nativeName && given.axes.length)
    throw nativeName.input.refuse("A sweep's tasks are found by its id.", 'Leave out --native-name or --sweep.');
  const sweep = sweepOf(given.axes, layers);
  if (interactive?.value) checkInteractive(interactive.input, layers, sweep);

  const spec: JobSpec = {
    name: latest(layers, 'name')?.value ?? plainName(request.job ?? script?.name ?? basename(config.project)),
    nativeName: nativeName?.value,
    command:
      chosen.kind === 'script'
        ? scriptCommand(chosen, script as ScriptFile, { config, layers, directives, subfolder, sync: folder.sync })
        : chosen,
    subfolder,
    interactive: interactive?.value,
    params: given.params ?? (script?.script.isTemplate ? { json: '{}' } : undefined),
    sweep,
    ...settings,
    sbatch,
    ...folder,
    typedNames: folder.prepare && typedNamesOf(layers, flags),
    outputs: resolveOutputs(latest(layers, 'outputs'), flags.outputs ? subfolder : ''),
    checkpoint: gathered(resolveOutputs(latest(layers, 'checkpoint'), flags.checkpoint ? subfolder : '')),
    outputDir: latest(layers, 'output_dir')?.value,
    uploadIgnored: latest(layers, 'upload_ignored')?.value,
    key: latest(layers, 'key')?.value,
    origin: keepOrigin({ defaults: config.defaults, script: script?.layer ?? {}, tables, variables, flags }),
  };
  const ranks = isScheduled ? settleRanks(layers, { cluster, spec }, config) : ONE_PROCESS;
  Object.assign(spec, ranks.fields);
  const notes = [...(script?.notes ?? []), ...given.notes, ...ranks.notes];
  const [placeholder] = placeholdersIn(chosen);
  if (spec.params) checkPlaceholders(spec);
  else if (placeholder) notes.push(`The job has no parameters, so {{${placeholder}}} stays as it is.`);
  requireGpuShare(layers, { cluster, spec }, target);
  const unhonoured = [...unhonouredFlags(flags, { cluster, spec }, target), ...unhonouredScript(script?.layer, target)];
  const { note, doubt } = findUnused(spec, given, join(config.project, subfolder));
  const step = { needs: latest(own, 'needs'), inputs: latest(own, 'inputs') };
  return { cluster, spec, secrets, notes: note ? [...notes, note] : notes, doubt, unhonoured, step };
}

/** The settings for an upload ahead of time, which has no job. With no name, the cluster is the default one. */
export function resolveUpload(config: Config, clusterName?: string): ResolvedUpload {
  const { cluster, inherited, own } = stackLayers(config, { on: clusterName });
  const layers = [...inherited, ...own];
  return {
    cluster,
    ...resolveFolder(layers, cluster, config),
    envFiles: config.envFiles,
    limits: resolveLimits(layers),
    uploadIgnored: latest(layers, 'upload_ignored')?.value,
    requireClean: latest(layers, 'require_clean')?.value ?? false,
  };
}

/** The keys and values of a lasting secret. Keys in the request take the place of the configured ones. */
export function resolveSecretSync(
  config: Config,
  name: string,
  request: SecretRequest,
  values?: Secrets,
): { cluster: Cluster; secrets: Secrets } {
  lastingSecretName(name);
  const { cluster, inherited, own, flags } = stackLayers(config, request);
  for (const key of Object.keys(values ?? {})) variableName(key);
  if (values) return { cluster, secrets: values };
  const isListed = flags.secrets || flags.secret_files;
  const layers = [...inherited, ...own].map((layer) =>
    isListed && layer !== flags ? { env_file: layer.env_file } : layer,
  );
  const secrets = resolveListedSecrets(layers, config);
  if (Object.keys(secrets).length) return { cluster, secrets };
  throw usageError(
    'No key is listed, and only listed keys are stored.',
    `Try: sortie secret sync ${name} HF_TOKEN WANDB_API_KEY`,
  );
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

function parseScript(chosen: ChosenCommand, { params, axes }: ResolvedParams, cwd: string): ScriptFile | undefined {
  if (chosen.kind !== 'script') return undefined;
  const values = { params, sweep: { axes } };
  const textFor = (key: string) => sharedText(values, key, 'stands in an #SBATCH line');
  return parseBatchScript(chosen, cwd, chosen.isTemplate ? textFor : undefined);
}

/** The user did not choose this as a job's name, so it is mended and not refused. */
function plainName(name: string): string {
  return name.replace(/\p{Cc}+/gu, ' ').trim() || 'job';
}
