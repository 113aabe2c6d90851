import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { findPlaces, requireTrust } from '../../index.ts';
import { type GuardedFile, guarded } from '../../model/guarded.ts';
import { realPathIfAny } from '../../system/local-paths.ts';
import { requireOwnFile } from '../../system/ownership.ts';
import { ifPresent, readTextFile } from '../../system/text-file.ts';
import type { FindGuards } from '../front-end.ts';
import { CONFIG_PY, notTheRoot } from './config-class.ts';

export const findGuards: FindGuards = (folder, where) => {
  const guards = guardsOf(findPlaces({ ...where, cwd: folder }).project);
  return guards ? [guards] : [];
};

/** For `sortie import`. Whoever types the drop-in's command asks for config.py to run, as with `python submit.py`. */
export function requireTrusted(folder: string, env: NodeJS.ProcessEnv): void {
  const guards = guardsOf(realPathIfAny(folder));
  if (!guards) throw notTheRoot(folder, CONFIG_PY);
  requireOwnFile(guards.file);
  requireTrust(guards, { cwd: folder, env });
}

export function readConfigSource(folder: string): string | undefined {
  return ifPresent(() => readTextFile(join(folder, CONFIG_PY), 'Python file', 16 * 1024 ** 2));
}

function guardsOf(folder: string): GuardedFile | undefined {
  const source = readConfigSource(folder);
  if (source === undefined) return undefined;
  const digest = createHash('sha256').update(source).digest('hex');
  const effect = 'sortie import runs this file, and what it imports, on this machine';
  return { file: join(folder, CONFIG_PY), folder, settings: [guarded(['sha256'], digest, effect)] };
}
