import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, SortieError, systemCode } from '../errors.ts';
import { apply, applyToTask } from '../model/apply.ts';
import { shortHash, withoutShard } from '../model/id.ts';
import type { JobEvent } from '../model/job-event.ts';
import { needsKeeper, needsQueries } from '../model/needs.ts';
import type { LedgerRecord } from '../model/pipeline.ts';
import { isEntrantId } from '../model/race.ts';
import {
  isRun,
  type JobRecord,
  type JobRef,
  type Lookup,
  type RaceRecord,
  type RunRecord,
  type SpreadRecord,
  taskRecords,
} from '../model/record.ts';
import { taskViews } from '../model/shards.ts';
import { isFinal } from '../model/status.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { listIfAny, readTextIfAny, removeIfAny, unlessMissing, writeAtomically } from '../system/files.ts';
import { makePrivateFolder } from '../system/folders.ts';
import { lockAt } from '../system/lock.ts';
import { type Clock, systemClock } from '../system/time.ts';
import { decodeUnlessKnown } from './decoded.ts';
import { encodeRecord } from './format.ts';
import { inOrder, rankLast, timeKey } from './order.ts';

const FILE_NAME = /^\d+\.[0-9a-f]+\.[a-z0-9-]+\.json$/;
const EXTENSION = '.json';

const MARKERS = ['open', 'tended'] as const;
type Marker = (typeof MARKERS)[number];

type System = { clock: Clock; lockAt: typeof lockAt };
/** What a record can have become. Only a held job changes its kind. */
type Later<T> = T extends RaceRecord
  ? RaceRecord
  : T extends SpreadRecord
    ? SpreadRecord
    : T extends RunRecord
      ? RunRecord
      : JobRecord;

/** What a record's file name tells without reading it. */
export interface Entry {
  file: string;
  id: string;
  projectHash: string;
}

/**
 * Every job that this user submitted: one JSON file each in `jobs/`, named so that they sort by time.
 * `open/` has an empty file of the same name for each job that still needs watching, so that the rest cost nothing.
 * `tended/` is the same for jobs that need a process on this machine.
 */
export class Ledger implements Lookup {
  constructor(
    private readonly home: string,
    private readonly onNote: (note: string) => void,
    private readonly system: System = { clock: systemClock, lockAt },
  ) {}

  add(record: LedgerRecord): void {
    rankLast(this.home, fileOf(record), this.unsortedFilesIn('jobs'));
    for (const marker of markersOf(record)) writeAtomically(this.path(marker, fileOf(record)), '', { durable: true });
    writeAtomically(this.path('jobs', fileOf(record)), encodeRecord(record), { durable: true });
  }

  /** Applies an event to a record as it stands now, which may be newer than the caller's copy. */
  async apply<T extends JobRecord>(known: T, event: JobEvent): Promise<Later<T>> {
    const { task } = known;
    const file = fileOf(known);
    const changed = await this.system.lockAt(join(this.home, 'locks', `record-${sweepIdOf(known.id)}`)).hold(() => {
      const current = this.read(file) ?? (task === undefined ? known : undefined);
      if (!current) return known;
      const now = this.system.clock.time();
      const next = task === undefined ? apply(current, event, now) : applyToTask(current, task, event, now);
      const [before, after] = [markersOf(current), markersOf(next)];
      for (const marker of after) if (!before.includes(marker)) writeAtomically(this.path(marker, file), '');
      const text = encodeRecord(next);
      if (text !== encodeRecord(current)) writeAtomically(this.path('jobs', file), text, { durable: true });
      for (const marker of MARKERS) if (!after.includes(marker)) removeIfAny(this.path(marker, file));
      return task === undefined ? next : taskRecords(next)(task);
    });
    return changed as Later<T>;
  }

  /** As `apply`. Most answers to a query change nothing, and then cost no lock. */
  async applyIfNews(known: RunRecord, event: JobEvent): Promise<RunRecord> {
    const isNews = JSON.stringify(apply(known, event, this.system.clock.time())) !== JSON.stringify(known);
    return isNews ? this.apply(known, event) : known;
  }

  reread<T extends JobRecord>(known: T): Later<T> {
    return (this.related(known, known) ?? known) as Later<T>;
  }

  /** As `reread`, with one reading of a sweep for any number of its tasks. */
  rereadAll<T extends JobRecord>(records: T[]): Later<T>[] {
    const sweeps = new Map<string, (task: number) => JobRecord>();
    return records.map((known) => {
      if (known.task === undefined) return this.reread(known);
      const id = sweepIdOf(known.id);
      if (!sweeps.has(id)) sweeps.set(id, taskViews(this, this.reread({ ...known, id, task: undefined })));
      return (sweeps.get(id)?.(known.task) ?? known) as Later<T>;
    });
  }

  all(): JobRecord[] {
    return this.readAll(this.filesIn('jobs').reverse());
  }

  /** Newest first. */
  entries(): Entry[] {
    return this.filesIn('jobs').reverse().map(entryOf);
  }

  /** The files of the `count` latest jobs and of those in `ids`, oldest first. Entrants and shards do not count as jobs. */
  latest(count: number, ids: Set<string>): { files: string[]; leftOut: number } {
    const all = this.filesIn('jobs').filter((file) => !isPartId(file.slice(0, -EXTENSION.length)));
    const older = ids.size ? all.slice(0, -count).filter((file) => ids.has(entryOf(file).id)) : [];
    const files = older.concat(all.slice(-count));
    return { files, leftOut: all.length - files.length };
  }

  /** The jobs that are not over, or may yet have a twin in a queue. */
  open(): RunRecord[] {
    return this.marked('open').filter(isRun);
  }

  /** The jobs that need a process on this machine: unsettled races, held jobs, sweeps that are not all sent, and background fetches. */
  tended(): JobRecord[] {
    return this.marked('tended');
  }

  unfinished(): JobRecord[] {
    return [...this.open(), ...this.tended()].filter(({ status }) => !isFinal(status.state));
  }

  related(known: Pick<JobRecord, 'project'>, { id, submittedAt, task }: JobRef): JobRecord | undefined {
    const record = this.read(fileOf({ id, submittedAt, project: known.project }));
    return record && task !== undefined ? taskViews(this, record)(task) : record;
  }

  /** It leaves out pipelines, which only name other jobs. */
  readAll(files: string[]): JobRecord[] {
    return this.readAllOfAnyKind(files).filter((record) => record.kind !== 'pipeline');
  }

  /** One record that this sortie cannot read does not hide the others. */
  readAllOfAnyKind(files: string[]): LedgerRecord[] {
    return files.flatMap((file) => {
      try {
        return this.readAnyKind(file) ?? [];
      } catch (error) {
        if (!(error instanceof SortieError || systemCode(error))) throw error;
        this.onNote(
          error instanceof SortieError
            ? `${error.message} ${error.hint}`
            : `The record of ${entryOf(file).id} cannot be read: ${messageOf(error)}`,
        );
        return [];
      }
    });
  }

  read(file: string): JobRecord | undefined {
    const record = this.readAnyKind(file);
    return record?.kind === 'pipeline' ? undefined : record;
  }

  readAnyKind(file: string): LedgerRecord | undefined {
    const path = this.path('jobs', file);
    const text = readTextIfAny(path);
    if (text === undefined) return undefined;
    const record = decodeUnlessKnown(text, path);
    if (record && fileOf(record) === file) return record;
    makePrivateFolder(join(this.home, 'damaged'));
    unlessMissing(() => renameSync(path, this.path('damaged', file)));
    for (const folder of MARKERS) removeIfAny(this.path(folder, file));
    this.onNote(`A job's record is damaged, and has been set aside as ${this.path('damaged', file)}.`);
    return undefined;
  }

  /** Runs `submit` unless the project has used this key before. `submit` must call `bind` before it sends anything. */
  withKey<T>(
    project: string,
    key: string,
    submit: (first: LedgerRecord | undefined, bind: (record: LedgerRecord) => void) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const name = shortHash(project, key);
    const path = join(this.home, 'keys', name);
    const bind = (record: LedgerRecord): void => writeAtomically(path, fileOf(record), { durable: true });
    const work = (): Promise<T> => {
      const file = readTextIfAny(path);
      const first = file ? this.readAnyKind(file) : undefined;
      if (file && !first && existsSync(this.path('damaged', file))) {
        const message = `The key ${key} was used for ${entryOf(file).id}, whose record is damaged.`;
        throw new SortieError('storage', message, 'That job may have run. Use another key to run it again.');
      }
      return submit(first, bind);
    };
    return this.system.lockAt(join(this.home, 'locks', `key-${name}`)).hold(work, signal);
  }

  private marked(folder: Marker): JobRecord[] {
    return this.readAll(this.filesIn(folder)).filter((record) => markersOf(record).includes(folder));
  }

  private filesIn(folder: 'jobs' | Marker): string[] {
    return inOrder(this.home, this.unsortedFilesIn(folder));
  }

  private unsortedFilesIn(folder: 'jobs' | Marker): string[] {
    return listIfAny(join(this.home, folder)).filter((file) => FILE_NAME.test(file));
  }

  private path(folder: 'jobs' | 'damaged' | Marker, file: string): string {
    return join(this.home, folder, file);
  }
}

/** Whether it is an entrant's or a shard's, which users know by the id of the whole. */
export function isPartId(id: string): boolean {
  return isEntrantId(id) || withoutShard(id) !== id;
}

export function projectHash(project: string): string {
  return shortHash(project).slice(0, 8);
}

export function entryOf(file: string): Entry {
  // This runs for each job ever submitted, and `split` is slow.
  const hashAt = file.indexOf('.') + 1;
  const idAt = file.indexOf('.', hashAt) + 1;
  return { file, id: file.slice(idAt, -EXTENSION.length), projectHash: file.slice(hashAt, idAt - 1) };
}

function fileOf({ submittedAt, project, id }: Pick<JobRecord, 'submittedAt' | 'project' | 'id'>): string {
  return `${timeKey(submittedAt)}.${projectHash(project)}.${sweepIdOf(id)}.json`;
}

function markersOf(record: LedgerRecord): Marker[] {
  if (record.kind === 'pipeline') return [];
  return MARKERS.filter((marker) => (marker === 'open' ? needsQueries : needsKeeper)(record));
}
