import { spawnSync } from 'node:child_process';
import { basename, dirname } from 'node:path';
import { requireTrust, type Surroundings } from '../../index.ts';
import { CONNECTS, type GuardedFile, guarded } from '../../model/guarded.ts';
import { requireOwnFile } from '../../system/ownership.ts';
import type { FindGuards } from '../front-end.ts';
import { importer } from './importer.ts';
import { Settings } from './settings.ts';

const KEY_FILES = ['GITHUB_SSH_KEY_PATH', 'GITHUB_SSH_PUBLIC_KEY_PATH'];
/** These choose the Secret that csub replaces, and the image that is given it. */
const DESTINATION = ['RUNAI_PROJECT', 'K8S_NAMESPACE', 'RUNAI_SECRET_NAME', 'RUNAI_IMAGE'];

export const findGuards: FindGuards = (folder, { env }) => importer.find(folder, env).map(guardsOf);

/** For the `.env` that csub finds by itself. */
export function requireTrusted(file: string, where: Surroundings): void {
  requireOwnFile(file);
  requireTrust(guardsOf(file), where);
}

/** A `.env` is the user's own as a rule. One that git tracks may have come with a clone. */
function guardsOf(file: string): GuardedFile {
  const folder = dirname(file);
  const settings = new Settings(file);
  const isTracked = spawnSync('git', ['ls-files', '--error-unmatch', basename(file)], { cwd: folder }).status === 0;
  const listed = (keys: string[], effect: string) =>
    keys.flatMap((key) => {
      const value = settings.written(key);
      return value ? guarded([key], value, effect) : [];
    });
  return {
    file,
    folder,
    settings: [...listed(KEY_FILES, 'sends a key of yours'), ...listed(isTracked ? DESTINATION : [], CONNECTS)],
  };
}
