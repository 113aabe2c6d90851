import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { appendToConfig } from '../config/append.ts';
import { hostCluster } from '../config/clusters.ts';
import { type Config, isConfigured, resolveCluster } from '../config/index.ts';
import { readUserConfig } from '../config/load.ts';
import { PROJECT_FILE, whyNoProject } from '../config/project-folder.ts';
import { usageError } from '../errors.ts';
import { isPresent } from '../system/local-paths.ts';
import { type Context, type Options, withContext } from './context.ts';
import { identify } from './identify.ts';
import { explainingSlips } from './reach.ts';

const STARTER = `# Run a job of this file with: sortie run NAME

[defaults]
# on = "local"
# time = "1h"
# setup = "module load cuda"
# prepare = "uv sync"

# [jobs.train]
# run = "python train.py"
# gpus = 1
`;

export interface InitOptions extends Options {
  /** As for `ssh -F`. */
  sshConfig?: string;
  dryRun?: boolean;
}

/** The text that was added to one file. */
export interface Written {
  file: string;
  text: string;
}

/**
 * Adds each ssh host to the user's file as a plain machine, or as a Slurm cluster with its root on any scratch disk.
 * With no host, it starts a `sortie.toml` if the project has none. It only ever adds.
 */
export function init(hosts: string[] = [], options: InitOptions = {}): Promise<Written[]> {
  return withContext({ ...options, login: true }, async (context) => {
    const { userFile, project, cwd } = context.places;
    if (!hosts.length) return write(starterFor(project, context.env), options);
    const env = existsSync(userFile) ? context.env : { ...context.env, SORTIE_CONFIG: '/dev/null' };
    const config = readUserConfig({ cwd, env });
    const sshConfig = options.sshConfig && resolve(cwd, options.sshConfig);
    const tables: string[] = [];
    for (const host of new Set(hosts)) tables.push(...(await tableFor(context, config, host, sshConfig)));
    return write(tables.length ? [{ file: userFile, text: tables.join('\n') }] : [], options);
  });
}

function starterFor(project: string, env: NodeJS.ProcessEnv): Written[] {
  const why = whyNoProject(project, env);
  if (why)
    throw usageError(
      `${project} ${why}, and so is not a project.`,
      "Run this in the project's own folder, or name a host.",
    );
  const file = join(project, PROJECT_FILE);
  return isPresent(file) ? [] : [{ file, text: STARTER }];
}

function write(written: Written[], { dryRun }: InitOptions): Written[] {
  if (!dryRun) for (const { file, text } of written) appendToConfig(file, text);
  return written;
}

async function tableFor(
  context: Context,
  config: Config,
  host: string,
  sshConfig: string | undefined,
): Promise<string[]> {
  const name = clusterNameOf(host);
  if (isConfigured(config, name)) {
    context.note(`${name} is configured already.`);
    return [];
  }
  // This refuses a word that is no ssh host.
  resolveCluster(config, host);
  const type = await explainingSlips(config, host, () => identify(context, host, host, sshConfig));
  const cluster = { ...hostCluster(host, type), sshConfig };
  const backend = await context.backend(cluster);
  // This also refuses a host that may be a cluster, and has no Slurm that sortie can find.
  await backend.insight.check(context.signal);
  if (type === 'ssh') context.note(`${name} has no scheduler, so jobs will run on that machine itself.`);
  const suggested = (await backend.insight.suggestSettings?.(context.signal)) ?? {};
  if (type === 'slurm' && !suggested.root)
    context.note(
      `${name} shows no scratch folder, so jobs will live in ${cluster.root}. Set root if that disk is small.`,
    );
  const table = { type, ssh: host, ...(sshConfig && { ssh_config: sshConfig }), ...suggested };
  return [stringify({ clusters: { [name]: table } })];
}

/** `ada@login.example.org` becomes `login-example-org`. */
function clusterNameOf(host: string): string {
  return host.replace(/^.*@/, '').replace(/[^\w-]+/g, '-');
}
