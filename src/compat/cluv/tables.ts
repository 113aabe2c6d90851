import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { configuration, type Surroundings } from '../../index.ts';
import { quote, variablesIn } from '../../text/shell-words.ts';
import { type ClusterSettings, type Settings, spelledValue } from './settings.ts';

const ENVIRONMENT_FILES = ['pyproject.toml', 'uv.lock', '.python-version'];
const SECRET_NAME = /(^|_)((API|ACCESS|SECRET|PRIVATE|WANDB)_?KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE))$/i;
const URL_WITH_PASSWORD = /:\/\/[^\s/:@]*:([^\s/@]+)@/;
const ONE_VARIABLE = /^\$([A-Z_][A-Z\d_]*|\{\w+\})$/;

/** How to reach each cluster: by its name as an ssh alias, unless sortie's own configuration knows better. */
export function accessTables(
  { clusters }: Settings,
  where: Surroundings,
): Record<string, { type: string; ssh?: string }> {
  const configured = configuration(where).clusters;
  return Object.fromEntries(
    [...clusters.keys()].map((name) => {
      const known = configured.get(name)?.cluster ?? { type: 'slurm', ssh: name };
      return [name, { type: known.type, ssh: 'ssh' in known ? [known.ssh].flat()[0] : undefined }];
    }),
  );
}

/** How the project gets to a cluster, and how its environment is built there. */
export function projectKeys({ folder, member, isPackage, hasDynamicVersion }: Settings): Record<string, unknown> {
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
  const run = `unset UV_OFFLINE; uv sync --quiet${member && ` --project ${quote(member)}`}`;
  return {
    sync: needsCheckout ? 'git' : undefined,
    prepare: isPackage ? { run, files: files.length ? files : undefined } : undefined,
  };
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
