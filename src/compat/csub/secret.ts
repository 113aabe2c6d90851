import { existsSync } from 'node:fs';
import { checkSecretName, readSecretFile } from '../../index.ts';
import { localPath } from '../../text/paths.ts';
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
const PRIVATE_KEY = 'SSH_PRIVATE_KEY_B64';
const USUAL_KEY_FILE = '~/.ssh/github';

export interface Secret {
  name: string;
  values: Record<string, string>;
  /** The usual keys that have no value here. csub.py would empty them. */
  emptied: string[];
  /** Keys that a job gets if the cluster's copy has them: extra ones with no value here, and an unnamed ssh key. */
  kept: string[];
  notes: string[];
}

/** Only the keys that a job gets, and an ssh key only if the settings name it. */
export function readSecret(settings: Settings, cwd: string, env: NodeJS.ProcessEnv): Secret {
  const name = checkSecretName(settings.required('RUNAI_SECRET_NAME', '--secret-name'));
  const kept = (settings.optional('EXTRA_SECRET_KEYS') ?? '').split(/[\s,]+/).filter(Boolean);
  const values: Record<string, string> = {};
  for (const key of [...KEYS, ...kept].sort()) {
    const value = settings.optional(key);
    if (value) values[key] = value;
  }

  const notes: string[] = [];
  const fill = (key: string, named: string | undefined, usual: string): void => {
    if (values[key]) return;
    const path = localPath(named ?? usual, cwd, env);
    if (!existsSync(path)) {
      if (named) notes.push(`There is no ${path}, so jobs get no ${key}.`);
    } else if (named) values[key] = readSecretFile({ path, base64: key === PRIVATE_KEY }).trim();
    else kept.push(key);
  };
  const keyFile = settings.optional('GITHUB_SSH_KEY_PATH');
  const publicFile = settings.optional('GITHUB_SSH_PUBLIC_KEY_PATH') ?? (keyFile && `${keyFile}.pub`);
  fill(PRIVATE_KEY, keyFile, USUAL_KEY_FILE);
  fill('SSH_PUBLIC_KEY', publicFile, `${USUAL_KEY_FILE}.pub`);
  const emptied = KEYS.filter((key) => !values[key] && !kept.includes(key));
  return { name, values, emptied, kept: kept.filter((key) => !values[key]), notes };
}

/** What to say of the keys that were to be kept. `filled` are those that the cluster's copy has, if that is known. */
export function notesOnKept({ kept }: Secret, file: string, filled: string[] = []): string[] {
  const lacking = kept.filter((key) => !filled.includes(key) && !KEYS.includes(key));
  const has = filled.includes(PRIVATE_KEY) ? ', and jobs get the key that the Secret already has' : '';
  return [
    ...(kept.includes(PRIVATE_KEY)
      ? [`${USUAL_KEY_FILE} stays here${has}. To send it, add GITHUB_SSH_KEY_PATH=${USUAL_KEY_FILE} to ${file}.`]
      : []),
    ...(lacking.length ? [`${file} has no value for ${lacking.join(', ')}.`] : []),
  ];
}
