import { join } from 'node:path';
import { listIfAny, writeAtomically } from '../system/files.ts';

/**
 * A record's file name starts with its time, which gives the jobs' order unless the clock has been set back.
 * A job that was recorded with the clock behind has an empty file `reordered/RANK.FILE`, and sorts by that rank.
 */
const FOLDER = 'reordered';

/** Oldest first. */
export function inOrder(home: string, files: string[]): string[] {
  const ranks = ranksIn(home);
  if (!ranks.size) return files.sort();
  const keyOf = (file: string): string => ranks.get(file) ?? file;
  return files.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** Makes a new record sort after all of `others`, if one of them is dated later than now. */
export function rankLast(home: string, file: string, others: string[]): void {
  const last = [...others, ...ranksIn(home).values()].reduce((a, b) => (a > b ? a : b), '0.');
  const rank = BigInt(last.slice(0, last.indexOf('.')));
  if (rank > BigInt(timeKey(new Date().toISOString())))
    writeAtomically(join(home, FOLDER, `${rank + 1n}.${file}`), '', { durable: true });
}

export function timeKey(time: string): string {
  return time.replace(/\D/g, '');
}

/** By the record's file. Each value starts with the rank. */
function ranksIn(home: string): Map<string, string> {
  const names = listIfAny(join(home, FOLDER)).filter((name) => /^\d+\./.test(name));
  return new Map(names.map((name) => [name.slice(name.indexOf('.') + 1), name]));
}
