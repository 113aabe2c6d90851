import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { readConfig } from '../config/load.ts';
import { setTrust } from '../config/trust/store.ts';
import { usageError } from '../errors.ts';
import type { GuardedFile } from '../model/guarded.ts';
import { unlessMissing } from '../system/files.ts';
import { type Options, withContext } from './context.ts';

export interface TrustOptions extends Options {
  /** Only list the settings. */
  dryRun?: boolean;
  /** Take the trust back. */
  revoke?: boolean;
}

/** Allows the settings of a project's `sortie.toml` that need trust, as they are now, and lists them. */
export function trust(folder = '.', options: TrustOptions = {}): Promise<GuardedFile[]> {
  return withContext({ ...options, changesNothing: true }, async ({ places, env }) => {
    const cwd = resolve(places.cwd, folder);
    if (!unlessMissing(() => statSync(cwd))?.isDirectory())
      throw usageError(`${cwd} is not a folder.`, "Name the project's folder.");
    // A relative SORTIE_HOME or SORTIE_CONFIG starts from the current folder.
    const anchored = { ...env, SORTIE_HOME: places.home, SORTIE_CONFIG: env.SORTIE_CONFIG && places.userFile };
    const { guards } = readConfig({ cwd, env: anchored, config: options.config });
    if (!guards) return [];
    const { file, settings } = guards;
    if (!options.dryRun) setTrust({ ...guards, settings: options.revoke ? [] : settings }, options);
    return [{ file, folder: guards.folder, settings }];
  });
}
