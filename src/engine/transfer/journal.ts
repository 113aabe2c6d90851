import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Place } from '../../backends/place.ts';
import type { Entry } from '../../backends/transfer/entries.ts';
import type { Item } from '../../backends/transfer/target.ts';
import { shortHash } from '../../model/id.ts';
import { listIfAny, removeIfAny, unlessMissing } from '../../system/files.ts';
import { appendToJournal, readJournal } from '../results/journal.ts';

const KEPT_MS = 30 * 86_400_000;

/** The stamps are in the order of the places' names. `isSure` is false if a change could have left one as it is. */
type Line = [path: string, first: string, second: string, isSure: boolean];

/** For each file, the stamps that it had in two places when they were last the same, whichever way it went. */
export class Journal {
  private readonly file: string;
  private readonly isReversed: boolean;
  private readonly known = new Map<string, Line>();
  private unsaved: Line[] = [];

  constructor(folder: string, source: Place, target: Place) {
    const [from = '', to = ''] = [source, target].map(({ name, path }) => `${name}:${path}`);
    this.isReversed = to < from;
    this.file = join(folder, `${shortHash(...[from, to].sort())}.jsonl`);
    for (const line of readJournal(this.file)) if (Array.isArray(line)) this.known.set(line[0], line as Line);
  }

  /** Whether neither has changed since they were found to be the same. */
  vouchesFor(item: Item, copy: Entry): boolean {
    const [source, target, isSure] = this.stampsOf(copy);
    return isSure && source === item.stamp && target === copy.stamp;
  }

  /** Whether the target's file is as an earlier transfer left it. */
  isAsLeft(copy: Entry): boolean {
    // Some FUSE disks number their files anew on each machine.
    const withoutInode = (stamp = ''): string => stamp.replace(/ \d+/, '');
    return withoutInode(this.stampsOf(copy)[1]) === withoutInode(copy.stamp);
  }

  note(item: Item, copy: Entry): void {
    // A write to the copy would move its time to now, which shows unless that is its time already.
    const isSure = !item.isRacy && !(copy.isRacy && Math.abs(copy.ageSeconds) <= 2);
    const line: Line = this.isReversed
      ? [item.to, copy.stamp, item.stamp, isSure]
      : [item.to, item.stamp, copy.stamp, isSure];
    this.known.set(item.to, line);
    this.unsaved.push(line);
  }

  save(): Promise<void> {
    const lines = this.unsaved;
    this.unsaved = [];
    return appendToJournal(this.file, lines);
  }

  private stampsOf({ path }: Entry): [source: string | undefined, target: string | undefined, isSure: boolean] {
    const [, first, second, isSure = false] = this.known.get(path) ?? [];
    return this.isReversed ? [second, first, isSure] : [first, second, isSure];
  }
}

/** For the journals of jobs' folders, each of which is soon of no more use. Without one, files are only hashed again. */
export function dropOldJournals(folder: string): void {
  for (const path of listIfAny(folder).map((name) => join(folder, name)))
    if (Date.now() - (unlessMissing(() => statSync(path).mtimeMs) ?? 0) > KEPT_MS) removeIfAny(path);
}
