import { join } from 'node:path';
import { SortieError } from '../../errors.ts';
import { countOf } from '../../text/format.ts';
import { hasJournal, JOURNAL_FILE, RUN_FILE, readJournal, readRun } from '../folder.ts';
import type { Recording } from './model.ts';
import { Replay } from './replay.ts';

/** Far above any real run. It keeps a damaged count from exhausting memory. */
const MOST_WORKLOADS = 10_000_000;

/** Reads a folder that `sortie load run` made. */
export async function readOwnFolder(dir: string): Promise<Recording> {
  const run = readRun(dir);
  if (!Number.isInteger(run.count) || run.count < 1 || run.count > MOST_WORKLOADS) {
    const cause = `${join(dir, RUN_FILE)} is damaged: ${JSON.stringify(run.count)} is not a count of workloads.`;
    throw new SortieError('storage', cause, 'Restore it from a copy.');
  }
  const replay = new Replay(run);
  const path = join(dir, JOURNAL_FILE);
  if (!hasJournal(dir)) return replay.recording(['There is no journal.jsonl, so no workload counts as sent.']);
  let [events, unreadable] = [0, 0];
  for await (const event of readJournal(dir, () => unreadable++)) {
    replay.add(event);
    events++;
  }
  // One line alone may have been cut short by a crash.
  if (events === 0 && unreadable > 1) {
    const fix = 'Restore it from a copy. It must be UTF-8 text, with one JSON object on each line.';
    throw new SortieError('storage', `No line of ${path} is an event.`, fix);
  }
  const damaged = unreadable + replay.damaged;
  const notes = [
    damaged > 0 && `Passed over ${countOf(damaged, 'damaged line')} of the journal.`,
    replay.unknown > 0 && `Passed over ${countOf(replay.unknown, 'event')} of a kind that this sortie does not know.`,
  ];
  return replay.recording(notes.filter((note) => note !== false));
}
