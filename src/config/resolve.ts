import { basename, relative } from 'node:path';
import type { Cluster } from '../job/cluster.ts';
import { usageError } from '../job/errors.ts';
import type { Command, JobSpec, Limits, Secrets } from '../job/spec.ts';
import { type ChosenCommand, chooseCommand, nothingToRun } from './command.ts';
import { resolveExperiment } from './experiment.ts';
import { type JobFolder, resolveFolder, resolveOutputs } from './job-folder.ts';
import { type Layer, latest, withMultiNode } from './layers.ts';
import type { Config } from './load.ts';
import { resolvePod } from './pod-keys.ts';
import type { JobRequest } from './request.ts';
import { formatOption } from './sbatch/options.ts';
import { withoutOverridden } from './sbatch/precedence.ts';
import { lastingSecretName } from './secrets.ts';
import { stackLayers } from './stack.ts';
import { resolveListedSecrets, resolveVariables } from './variables.ts';

const DEFAULT_LIMITS: Limits = { uploadBytes: 1024 ** 3, uploadFiles: 200_000, pullBytes: 1024 ** 3 };

/** What an interactive job runs if it is given nothing. */
const IDLE: ChosenCommand = { kind: 'argv', argv: ['sleep', String(2 ** 31 - 1)] };

export type SecretRequest = Pick<JobRequest, 'on' | 'job' | 'secrets' | 'secretFiles' | 'envFile'>;

export interface ResolvedJob {
  cluster: Cluster;
  spec: JobSpec;
  secrets: Secrets;
  /** What the user should be told before the job is submitted. */
  notes: string[];
}

export interface ResolvedUpload extends JobFolder, Pick<JobSpec, 'envFiles' | 'limits' | 'requireClean'> {
  cluster: Cluster;
}

/** Settles a request against the configuration. It reads the script and the env files, and changes nothing. */
export function resolveJob(config: Config, request: JobRequest): ResolvedJob {
  const { cluster, flags, ...stacked } = stackLayers(config, request);
  const interactive = latest(stacked.own, 'interactive');
  const chosen = chooseCommand(stacked.own) ?? (interactive?.value ? IDLE : undefined);
  if (!chosen) throw nothingToRun(config, request.job);
  const script = chosen.kind === 'script' ? chosen : undefined;
  const spreads = asksForSeveralNodes(cluster, [...stacked.inherited, script?.layer ?? {}, ...stacked.own]);
  const inherited = spreads ? withMultiNode(stacked.inherited) : stacked.inherited;
  const own = spreads ? withMultiNode(stacked.own) : stacked.own;

  // A script's directives rank above what every job inherits, and below what was asked of this one.
  const layers = withoutOverridden([...inherited, script?.layer ?? {}, ...own]);
  const directives = sbatchWords(layers.slice(inherited.length, inherited.length + 1));
  const folder = resolveFolder(layers, cluster, config);
  const startsAtRoot = folder.sync === 'none' || (request.job !== undefined && !flags.script);
  const subfolder = startsAtRoot ? '' : relative(config.project, config.cwd);
  const { secrets, ...variables } = resolveVariables(layers, config);
  if (interactive?.value && !latest(layers, 'time')) {
    throw interactive.input.refuse(
      'An interactive job holds its resources until its time limit.',
      'Give it one, as with --time 4h.',
    );
  }

  const spec: JobSpec = {
    name: latest(layers, 'name')?.value ?? plainName(request.job ?? script?.name ?? basename(config.project)),
    command: toCommand(chosen, directives),
    subfolder,
    gpus: latest(layers, 'gpus')?.value,
    nodes: latest(layers, 'nodes')?.value,
    cpus: latest(layers, 'cpus')?.value,
    memoryBytes: latest(layers, 'memory')?.value,
    timeSeconds: latest(layers, 'time')?.value,
    queue: latest(layers, 'queue')?.value,
    account: latest(layers, 'account')?.value,
    image: latest(layers, 'image')?.value,
    binds: gathered(layers.flatMap(({ binds }) => binds?.value ?? [])),
    containerOptions: latest(layers, 'container_options')?.value,
    interactive: interactive?.value,
    ports: latest(layers, 'port')?.value,
    secretsFrom: gathered(layers.flatMap(({ secrets_from }) => secrets_from?.value ?? [])),
    priority: latest(layers, 'priority')?.value,
    retries: latest(layers, 'retries')?.value,
    ...resolveExperiment(layers, cluster),
    gateSeconds: latest(layers, 'gate_time')?.value,
    pod: resolvePod(layers),
    sbatch: sbatchWords(layers.toSpliced(inherited.length, 1)),
    ...variables,
    ...folder,
    setup: latest(layers, 'setup')?.value,
    outputs: resolveOutputs(latest(layers, 'outputs'), flags.outputs ? subfolder : ''),
    requireClean: latest(layers, 'require_clean')?.value ?? false,
    key: latest(layers, 'key')?.value,
    limits: resolveLimits(layers),
  };
  return { cluster, spec, secrets, notes: script?.notes ?? [] };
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
    requireClean: latest(layers, 'require_clean')?.value ?? false,
  };
}

/** The keys and values of a lasting secret. Keys in the request take the place of the configured ones. */
export function resolveSecretSync(
  config: Config,
  name: string,
  request: SecretRequest,
): { cluster: Cluster; secrets: Secrets } {
  lastingSecretName(name);
  const { cluster, inherited, own, flags } = stackLayers(config, request);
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

function gathered(words: string[]): string[] | undefined {
  return words.length ? [...new Set(words)] : undefined;
}

/** On Slurm, a script's directive or an sbatch option can ask for them too. */
function asksForSeveralNodes(cluster: Cluster, stacked: Layer[]): boolean {
  const layers = withoutOverridden(stacked);
  const options = cluster.type === 'slurm' ? sbatchWords(layers) : [];
  return (latest(layers, 'nodes')?.value ?? 1) > 1 || options.some((word) => /^--nodes=(?!1(-1)?$)/.test(word));
}

function toCommand(chosen: ChosenCommand, directives: string[]): Command {
  return chosen.kind === 'script' ? { ...chosen.script, args: chosen.args, directives } : chosen;
}

function sbatchWords(layers: Layer[]): string[] {
  return layers.flatMap(({ sbatch }) => sbatch?.value ?? []).map(formatOption);
}

/** The user did not choose this as a job's name, so it is mended and not refused. */
function plainName(name: string): string {
  return name.replace(/\p{Cc}+/gu, ' ').trim() || 'job';
}

function resolveLimits(layers: Layer[]): Limits {
  return {
    uploadBytes: latest(layers, 'max_upload')?.value ?? DEFAULT_LIMITS.uploadBytes,
    uploadFiles: latest(layers, 'max_upload_files')?.value ?? DEFAULT_LIMITS.uploadFiles,
    pullBytes: latest(layers, 'max_pull')?.value ?? DEFAULT_LIMITS.pullBytes,
  };
}
