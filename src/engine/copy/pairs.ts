import { join } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { shortHash } from '../../model/id.ts';
import { appendToJournal, readJournal } from '../results/journal.ts';

export type Side = 'here' | 'there';
type Pair = Record<Side, string>;

/** The journal of two folders: for each file, the stamps that it had on both sides when they were last the same. */
export class Pairs {
  private readonly journal: string;
  private readonly known = new Map<string, Pair>();
  private unsaved: [path: string, pair: Pair][] = [];

  constructor(home: string, folders: string[]) {
    this.journal = join(home, 'copied', `${shortHash(...folders)}.jsonl`);
    for (const line of readJournal(this.journal)) if (Array.isArray(line)) this.known.set(line[0], line[1]);
  }

  isUnchanged(side: Side, { path, stamp }: OutputFile): boolean {
    return this.known.get(path)?.[side] === stamp;
  }

  /** Whether `target` may go with no backup: it is as the last copy left it, and no newer than what replaces it. */
  mayReplace(side: Side, target: OutputFile, source: OutputFile): boolean {
    return this.isUnchanged(side, target) && target.modifiedSeconds <= source.modifiedSeconds;
  }

  note(here: OutputFile, there: OutputFile): void {
    const pair = { here: here.stamp, there: there.stamp };
    this.known.set(here.path, pair);
    this.unsaved.push([here.path, pair]);
  }

  /** `first` makes the files durable that have been noted so far. */
  async save(first?: Promise<void>): Promise<void> {
    const lines = this.unsaved;
    this.unsaved = [];
    await first;
    await appendToJournal(this.journal, lines);
  }
}
