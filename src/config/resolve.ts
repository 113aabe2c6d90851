import { basename, relative } from 'node:path';
import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { JobSpec, Secrets } from '../model/spec.ts';
import { variableName } from '../text/readers.ts';
import { type ChosenCommand, chooseCommand, nothingToRun, placeholdersIn } from './command.ts';
import type { Config } from './config.ts';
import { forEachIn } from './for-each.ts';
import { unhonouredScript } from './honoured.ts';
import { type JobFolder, resolveFolder } from './job-folder.ts';
import { latest } from './layers.ts';
import { keepOrigin, keepParams } from './origin.ts';
import { type Outline, parseScript, type ResolvedJob, review, specOf } from './outline.ts';
import { withOverrides } from './params/overrides.ts';
import { resolveParams } from './params/resolve.ts';
import { sweepOf } from './params/sweep.ts';
import { requireProjectFolder } from './project-folder.ts';
import { settleRanks } from './ranks.ts';
import type { JobRequest } from './request.ts';
import type { ScriptFile } from './sbatch/batch-script.ts';
import { scriptCommand } from './sbatch/script-command.ts';
import { lastingSecretName } from './secrets.ts';
import { rankLayers, resolveLimits } from './settings.ts';
import { requireTrustedSetup, stackLayers } from './stack.ts';
import { resolveListedSecrets } from './variables.ts';

export type { ResolvedJob };

/** What an interactive job runs if it is given nothing. */
const IDLE: ChosenCommand = { kind: 'argv', argv: ['sleep', String(2 ** 31 - 1)] };

/** A command on a login node runs once, whatever the cluster's table asks for jobs. */
const ONE_PROCESS = { fields: { nodes: undefined, sbatch: [], requeue: undefined }, notes: [] };

export type SecretRequest = Pick<JobRequest, 'on' | 'job' | 'secrets' | 'secretFiles' | 'envFile'>;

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
  const { cluster, site, target, inherited, own, tables, variables, flags } = stackLayers(config, request);
  requireTrustedSetup(config, request.job);
  const written = chooseCommand(own) ?? (latest(own, 'interactive')?.value ? IDLE : undefined);
  if (!written) throw nothingToRun(config, request.job);
  const { set } = request;
  const each = forEachIn(own, set, config);
  const placeholders = placeholdersIn(written);
  const given = resolveParams({ own: each ? [each.layer, ...own] : own, flags, set, env: config.env, placeholders });
  const chosen = given.overrides ? withOverrides(written, given.overrides) : written;
  const script = parseScript(chosen, given, config.cwd);
  const { layers, directives, sbatch } = rankLayers(cluster, { inherited, script: script?.layer ?? {}, own });
  const folder = resolveFolder(layers, cluster, config);
  if (sendsFolder && folder.sync !== 'none') requireProjectFolder(config);
  const startsAtRoot = folder.sync === 'none' || (request.job !== undefined && !flags.script && !flags.template);
  const subfolder = startsAtRoot ? '' : relative(config.project, config.cwd);
  const command =
    chosen.kind === 'script'
      ? scriptCommand(chosen, script as ScriptFile, { config, layers, directives, subfolder, sync: folder.sync })
      : chosen;
  const sweep = sweepOf(given.axes, layers);
  const name = plainName(request.job ?? script?.name ?? basename(config.project));
  const outline: Outline = {
    ...{ cluster, target, layers, flags, typed: [flags], chosen, command, given, folder, name, subfolder, sbatch },
    sweep: sweep && each?.only ? { ...sweep, only: each.only } : sweep,
    forEach: each?.id,
  };

  const { spec, secrets } = specOf(outline, config);
  const ranks = isScheduled ? settleRanks(layers, { cluster, spec }, config) : ONE_PROCESS;
  Object.assign(spec, ranks.fields);
  spec.origin = {
    ...keepOrigin({ defaults: config.defaults, script: script?.layer ?? {}, tables, variables, flags }, site),
    ...keepParams(written, given),
  };
  const { notes, doubt, unhonoured } = review(outline, spec, config);
  return {
    ...{ cluster, spec, secrets, doubt },
    notes: [...(script?.notes ?? []), ...given.notes, ...ranks.notes, ...notes],
    unhonoured: [...unhonoured, ...unhonouredScript(script?.layer, target)],
  };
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

/** The user did not choose this as a job's name, so it is mended and not refused. */
function plainName(name: string): string {
  return name.replace(/\p{Cc}+/gu, ' ').trim() || 'job';
}
