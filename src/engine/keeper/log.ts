import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';

const LARGEST_BYTES = 1024 ** 2;

/** Adds a line to `keeper.log`. A full log becomes `keeper.log.1`. */
export function appendToLog(home: string, text: string): void {
  const path = join(home, 'keeper.log');
  try {
    appendFileSync(path, `${new Date().toISOString()} ${text.replaceAll('\n', '\n  ')}\n`, { mode: 0o600 });
    if (statSync(path).size > LARGEST_BYTES) renameSync(path, `${path}.1`);
  } catch {
    // A full disk, or a state folder that has gone, is no reason to drop the jobs.
  }
}
