import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig, type Surroundings } from '../../config/index.ts';
import { variablesIn } from '../../job/shell-words.ts';
import { readFileBytes } from '../../system/text-file.ts';
import { type ClusterSettings, type Settings, spelledValue } from './settings.ts';

const ENVIRONMENT_FILES = ['pyproject.toml', 'uv.lock', '.python-version'];
const LOCKFILE_BYTES = 64 * 1024 ** 2;
const SECRET_NAME = /(^|_)((API|ACCESS|SECRET|PRIVATE|WANDB)_?KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE))$/i;
const URL_WITH_PASSWORD = /:\/\/[^\s/:@]*:([^\s/@]+)@/;
const ONE_VARIABLE = /^\$([A-Z_][A-Z\d_]*|\{\w+\})$/;

/** How to reach each cluster: by its name as an ssh alias, unless sortie's own configuration knows better. */
export function accessTables(
  { clusters }: Settings,
  where: Surroundings,
): Record<string, { type: string; ssh?: string }> {
  const configured = loadConfig(where).clusters;
  return Object.fromEntries(
    [...clusters.keys()].map((name) => {
      const known = configured.get(name)?.cluster ?? { type: 'slurm', ssh: name };
      return [name, { type: known.type, ssh: 'ssh' in known ? known.ssh : undefined }];
    }),
  );
}

/** How the project gets to a cluster, and how its environment is built there. */
export function projectKeys({ folder, isPackage, hasDynamicVersion }: Settings): Record<string, unknown> {
  const git = (...args: string[]) => spawnSync('git', args, { cwd: folder, encoding: 'utf8' }).stdout?.trim() ?? '';
  const upToRepository = git('rev-parse', '--show-cdup');
  // A snapshot has neither the rest of a repository nor the `.git` that gives a dynamic version.
  const needsCheckout = (upToRepository || hasDynamicVersion) && git('rev-parse', '--verify', '--quiet', 'HEAD');
  const travelling = git(
    'ls-files',
    ...(needsCheckout ? [] : ['-co', '--exclude-standard']),
    '--',
    ...ENVIRONMENT_FILES,
  ).split('\n');
  const files = ENVIRONMENT_FILES.filter((file) => travelling.includes(file) && existsSync(join(folder, file)));
  // `UV_OFFLINE` is meant for the compute nodes.
  const run = `unset UV_OFFLINE; uv sync --quiet${upToRepository && workspaceStamp(join(folder, upToRepository))}`;
  return {
    sync: needsCheckout ? 'git' : undefined,
    prepare: isPackage ? { run, files: files.length ? files : undefined } : undefined,
  };
}

/** A workspace's lockfile is outside the project, where `files` cannot name it, so its digest goes in the command. */
function workspaceStamp(repository: string): string {
  const lockfile = join(repository, 'uv.lock');
  if (!existsSync(lockfile)) return '';
  return ` # workspace lockfile ${createHash('sha256')
    .update(readFileBytes(lockfile, 'lockfile', LOCKFILE_BYTES))
    .digest('hex')
    .slice(0, 12)}`;
}

export type Variables = Record<'env' | 'paths' | 'secrets', Record<string, string>>;

/** A value that names a variable, such as `$SCRATCH`, is expanded on the cluster. Any other stays as it is. */
export function variablesOf({ env, imageFolder }: ClusterSettings): Variables {
  const values = new Map([...env].map(([name, input]) => [name, spelledValue(input)]));
  if (imageFolder && !values.has('CONTAINER_PATH')) values.set('CONTAINER_PATH', `${imageFolder}/current.sif`);
  const variables: Variables = { env: {}, paths: {}, secrets: {} };
  for (const [name, value] of values) {
    variables[isSecret(name, value) ? 'secrets' : variablesIn(value).length ? 'paths' : 'env'][name] = value;
  }
  return variables;
}

/** A `$` within a password is part of it. */
function isSecret(name: string, value: string): boolean {
  const hidden = SECRET_NAME.test(name) ? value : URL_WITH_PASSWORD.exec(value)?.[1];
  return Boolean(hidden && !ONE_VARIABLE.test(hidden));
}
