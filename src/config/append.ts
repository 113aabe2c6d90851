import { appendFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { usageError } from '../errors.ts';
import { makeFolder } from '../system/folders.ts';
import { ifPresent, readFileBytes } from '../system/text-file.ts';

/** Adds to a configuration file, or starts it. */
export function appendToConfig(file: string, text: string): void {
  const before = ifPresent(() => readFileBytes(file, 'configuration file', 1024 ** 2))?.toString('latin1') ?? '';
  if (before.includes('\0'))
    throw usageError(`${file} is not UTF-8, so sortie cannot add to it.`, `Add this yourself:\n${text}`);
  makeFolder(dirname(file));
  appendFileSync(file, `${before && (before.endsWith('\n') ? '\n' : '\n\n')}${text.trimEnd()}\n`);
}
