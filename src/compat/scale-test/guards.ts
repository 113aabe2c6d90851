import { join } from 'node:path';
import { isKind } from '../../errors.ts';
import { requireTrust, type Surroundings } from '../../index.ts';
import { type GuardedFile, guarded, RUNS_HERE } from '../../model/guarded.ts';
import { isPresent, realPathIfAny } from '../../system/local-paths.ts';
import { requireOwnFile } from '../../system/ownership.ts';
import type { FindGuards } from '../front-end.ts';
import { Settings } from './settings.ts';

export const findGuards: FindGuards = (folder) => {
  try {
    return isPresent(join(folder, 'settings.py'))
      ? [guardsOf(folder, new Settings(folder).text('RUNAI_CLI_PATH'))]
      : [];
  } catch (error) {
    // Many a project has a settings.py of another kind. The drop-in itself refuses one that it cannot read.
    if (isKind(error, 'usage')) return [];
    throw error;
  }
};

/** `program` is what the `settings.py` in `folder` would have sortie run in place of runai. */
export function requireTrusted(folder: string, program: string, where: Surroundings): void {
  const guards = guardsOf(realPathIfAny(folder), program);
  if (guards.settings.length) requireOwnFile(guards.file);
  requireTrust(guards, where);
}

function guardsOf(folder: string, program = 'runai'): GuardedFile {
  const settings = program === 'runai' ? [] : [guarded(['RUNAI_CLI_PATH'], program, RUNS_HERE)];
  return { file: join(folder, 'settings.py'), folder, settings };
}
