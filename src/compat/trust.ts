import { findPlaces, setTrust, type TrustOptions } from '../index.ts';
import type { GuardedFile } from '../model/guarded.ts';
import { realPathIfAny } from '../system/local-paths.ts';
import { localPath } from '../text/paths.ts';
import { findGuards as cluv } from './cluv/guards.ts';
import { findGuards as csub } from './csub/guards.ts';
import { findGuards as maester } from './maester/guards.ts';
import { findGuards as scaleTest } from './scale-test/guards.ts';

/** As the library's `trust`, for the files of other launchers that their drop-ins read. */
export function trustDropIns(folder: string | undefined, options: TrustOptions): GuardedFile[] {
  const { env = process.env, dryRun, revoke } = options;
  const { cwd } = findPlaces(options);
  const start = realPathIfAny(localPath(folder ?? '.', cwd, env));
  const files = [cluv, csub, maester, scaleTest].flatMap((find) => find(start, { ...options, env }));
  if (!dryRun) for (const each of files) setTrust(revoke ? { ...each, settings: [] } : each, options);
  return files;
}
