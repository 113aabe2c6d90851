import { appendFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { usageError } from '../job/errors.ts';
import { readTextIfAny } from '../system/files.ts';
import { makeFolder } from '../system/folders.ts';

/** Adds to a configuration file, or starts it. */
export function appendToConfig(file: string, text: string): void {
  const before = readTextIfAny(file) ?? '';
  if (before.includes('\0'))
    throw usageError(`${file} is not UTF-8, so sortie cannot add to it.`, `Add this yourself:\n${text}`);
  makeFolder(dirname(file));
  appendFileSync(file, `${before && (before.endsWith('\n') ? '\n' : '\n\n')}${text.trimEnd()}\n`);
}
