import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { usageError } from '../errors.ts';
import { JsonError } from '../text/exact-json.ts';
import { nearest } from '../text/suggest.ts';
import { unlessFailing } from './files.ts';
import { isPresent } from './local-paths.ts';
import { readTextFile } from './text-file.ts';

/** Reads a file of parameters or points. Its text ends up in JSON, so it must be Unicode. */
export function readDataFile(path: string, kind: string, limitBytes: number): string {
  const meant = isPresent(path) ? undefined : nearest(basename(path), namesBeside(path));
  if (meant) throw usageError(`Cannot read the ${kind} ${path}: it does not exist.`, `Did you mean "${meant}"?`);
  const text = readTextFile(path, kind, limitBytes);
  if (text.trim() === '') throw usageError(`The ${kind} ${path} is empty.`, 'Check that this is the right file.');
  requireUnicode(text, path);
  if (/^\s*```/.test(text)) throw usageError(`${path} starts with a Markdown fence.`, 'Remove the lines with ```.');
  // Old Windows programs end a file with Ctrl-Z.
  return text.endsWith('\x1a') ? text.slice(0, -1) : text;
}

export function requireUnicode(text: string, path: string): void {
  const stray = text.search(/[\udc80-\udcff]/u);
  if (stray >= 0) throw usageError(`${path}:${lineAt(text, stray)}: This is not UTF-8.`, 'Save the file as UTF-8.');
}

/** Runs a reader of JSON, and gives its complaint a file and a line. */
export function readingJson<T>(path: string, text: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw usageError(
      `${path}:${lineAt(text, error.at)}: This is not valid JSON: ${error.message}.`,
      'JSON has straight double quotes, no comments, no NaN, and no zero before a number.',
    );
  }
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

function namesBeside(path: string): string[] {
  return unlessFailing(() => readdirSync(dirname(path))) ?? [];
}
