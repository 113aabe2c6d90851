import { closeSync, createReadStream, existsSync, openSync, renameSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { readTextFile } from '../config/index.ts';
import { SortieError, usageError } from '../errors.ts';
import { listIfAny, unlessFailing } from '../system/files.ts';
import { makeFolder } from '../system/folders.ts';
import { LOAD_FORMAT, type LoadEvent, type LoadRun } from './format.ts';

const RUN_BYTES = 16 * 1024 ** 2;
export const RUN_FILE = 'run.json';
export const JOURNAL_FILE = 'journal.jsonl';
export const SUBMITTED_FILE = 'submitted.json';
export const SAMPLED_FILE = 'sampled.json';

export function hasRun(dir: string): boolean {
  return existsSync(join(dir, RUN_FILE));
}

export function hasJournal(dir: string): boolean {
  return existsSync(join(dir, JOURNAL_FILE));
}

/** Moves a test's files to the next free `earlier/N`, and gives that folder, if there are any. */
export function setAside(dir: string): string | undefined {
  const files = [RUN_FILE, JOURNAL_FILE, SUBMITTED_FILE, SAMPLED_FILE].filter((file) => existsSync(join(dir, file)));
  if (!files.length) return undefined;
  const taken = listIfAny(join(dir, 'earlier')).filter((name) => /^\d+$/.test(name));
  const folder = join(dir, 'earlier', String(Math.max(0, ...taken.map(Number)) + 1));
  makeFolder(folder);
  for (const file of files) renameSync(join(dir, file), join(folder, file));
  return folder;
}

export function readRun(dir: string): LoadRun {
  const path = join(dir, RUN_FILE);
  if (!hasRun(dir))
    throw usageError(`${dir} holds no load test.`, 'Name the folder that `sortie load run --out` made.');
  let run: Partial<LoadRun> | null = null;
  try {
    run = JSON.parse(readTextFile(path, 'load test', RUN_BYTES));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (typeof run?.format === 'number' && run.format > LOAD_FORMAT)
    throw new SortieError(
      'storage',
      `${path} has format ${run.format}, and this sortie knows only ${LOAD_FORMAT}.`,
      'Upgrade sortie.',
    );
  if (run?.format === LOAD_FORMAT && /^[a-z][a-z0-9-]+$/.test(run.id ?? '') && run.job?.cluster && run.count)
    return run as LoadRun;
  throw new SortieError('storage', `${path} is damaged.`, 'Restore it from a copy.');
}

/** In order. A line that is no event, as when a crash cut it short, is passed over. `onDamaged` hears of it, unless it is blank. */
export async function* readJournal(dir: string, onDamaged?: () => void): AsyncGenerator<LoadEvent, void> {
  if (!hasJournal(dir)) return;
  for await (const line of createInterface({ input: createReadStream(join(dir, JOURNAL_FILE)), crlfDelay: Infinity })) {
    const event = unlessFailing(() => JSON.parse(line.replace(/^\ufeff/, '')));
    if (typeof event?.event === 'string' && typeof event.at === 'number') yield event;
    else if (/[!-~]/.test(line)) onDamaged?.();
  }
}

/** Each event is in the file when `add` returns, so a killed process loses none. */
export class Journal {
  private readonly descriptor: number;

  constructor(dir: string) {
    const path = join(dir, JOURNAL_FILE);
    const mayBeCutShort = existsSync(path);
    this.descriptor = openSync(path, 'a');
    if (mayBeCutShort) writeSync(this.descriptor, '\n');
  }

  add(event: LoadEvent): void {
    writeSync(this.descriptor, `${JSON.stringify(event)}\n`);
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
