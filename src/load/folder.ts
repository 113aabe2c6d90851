import { closeSync, createReadStream, existsSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { readTextFile } from '../config/index.ts';
import { SortieError, usageError } from '../job/errors.ts';
import { LOAD_FORMAT, type LoadEvent, type LoadRun } from './format.ts';

const RUN_BYTES = 16 * 1024 ** 2;
export const RUN_FILE = 'run.json';
export const JOURNAL_FILE = 'journal.jsonl';

export function hasRun(dir: string): boolean {
  return existsSync(join(dir, RUN_FILE));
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

/** In order. A line that a crash cut short is passed over. */
export async function* readJournal(dir: string): AsyncGenerator<LoadEvent, void> {
  if (!existsSync(join(dir, JOURNAL_FILE))) return;
  for await (const line of createInterface({ input: createReadStream(join(dir, JOURNAL_FILE)), crlfDelay: Infinity })) {
    try {
      const event = JSON.parse(line.replace(/^\ufeff/, ''));
      if (typeof event?.event === 'string' && typeof event.at === 'number') yield event;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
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
