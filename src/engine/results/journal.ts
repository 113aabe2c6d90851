import { appendFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { readTextIfAny } from '../../system/files.ts';
import { makePrivateFolder } from '../../system/folders.ts';
import { flush } from './flush.ts';

/** A file of JSON lines that is only appended to, so that a killed transfer resumes. */
export function readJournal(path: string): unknown[] {
  return (readTextIfAny(path)?.split('\n') ?? []).flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      // A line that a crash cut short. Its file is fetched again.
      return [];
    }
  });
}

/** `path` is in a folder of the state folder. */
export async function appendToJournal(path: string, entries: unknown[]): Promise<void> {
  if (!entries.length) return;
  makePrivateFolder(dirname(path));
  appendFileSync(path, entries.map((entry) => `\n${JSON.stringify(entry)}`).join(''));
  await flush(dirname(dirname(path)), [{ path }]);
}
