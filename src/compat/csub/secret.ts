import { existsSync } from 'node:fs';
import { localPath } from '../../config/places.ts';
import { lastingSecretName, readSecretFile, type SecretFile } from '../../config/secrets.ts';
import type { Settings } from './settings.ts';

const KEYS = [
  'GITHUB_TOKEN',
  'GIT_USER_EMAIL',
  'GIT_USER_NAME',
  'HF_TOKEN',
  'SSH_KNOWN_HOSTS',
  'SSH_PRIVATE_KEY_B64',
  'SSH_PUBLIC_KEY',
  'WANDB_API_KEY',
];
const USUAL_KEY_FILE = '~/.ssh/github';

export interface Secret {
  name: string;
  values: Record<string, string>;
  /** Of those, the ones that came from files. */
  files: Record<string, SecretFile>;
  /** Extra keys that have no value here. The cluster's copy may have one. */
  withoutValue: string[];
  notes: string[];
}

/** Only the keys that a job gets, and an ssh key only if the settings name it. */
export function readSecret(settings: Settings, cwd: string, env: NodeJS.ProcessEnv): Secret {
  const name = lastingSecretName(settings.required('RUNAI_SECRET_NAME', '--secret-name'));
  const extra = (settings.optional('EXTRA_SECRET_KEYS') ?? '').split(/[\s,]+/).filter(Boolean);
  const values: Record<string, string> = {};
  for (const key of [...KEYS, ...extra].sort()) {
    const value = settings.optional(key);
    if (value) values[key] = value;
  }

  const files: Record<string, SecretFile> = {};
  const notes: string[] = [];
  const fill = (key: string, written: string | undefined, base64: boolean): void => {
    if (!written || values[key]) return;
    const path = localPath(written, cwd, env);
    if (!existsSync(path)) return void notes.push(`There is no ${path}, so jobs get no ${key}.`);
    files[key] = { path, base64 };
    values[key] = readSecretFile({ path, base64 }).trim();
  };
  const keyFile = settings.optional('GITHUB_SSH_KEY_PATH');
  fill('SSH_PRIVATE_KEY_B64', keyFile, true);
  fill('SSH_PUBLIC_KEY', settings.optional('GITHUB_SSH_PUBLIC_KEY_PATH') ?? (keyFile && `${keyFile}.pub`), false);
  if (!keyFile && !values.SSH_PRIVATE_KEY_B64 && existsSync(localPath(USUAL_KEY_FILE, cwd, env)))
    notes.push(
      `${USUAL_KEY_FILE} stays here. For jobs to have it, add GITHUB_SSH_KEY_PATH=${USUAL_KEY_FILE} to ${settings.file}.`,
    );
  return { name, values, files, withoutValue: extra.filter((key) => !values[key]), notes };
}
