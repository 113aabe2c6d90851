import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, SortieError, systemCode } from '../errors.ts';
import { shortHash } from '../model/id.ts';
import { isEntrantId } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import { changeOfSweep, taskRecords } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { needsTending } from '../model/tending.ts';
import { listIfAny, readTextIfAny, removeIfAny, unlessMissing, writeAtomically } from '../system/files.ts';
import { makePrivateFolder } from '../system/folders.ts';
import { withLock } from '../system/lock.ts';
import { decodeRecord, encodeRecord } from './format.ts';
import { inOrder, rankLast, timeKey } from './order.ts';

const FILE_NAME = /^\d+\.[0-9a-f]+\.[a-z0-9-]+\.json$/;
const EXTENSION = '.json';

const MARKERS = ['open', 'tended'] as const;
type Marker = (typeof MARKERS)[number];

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
export class Ledger {
  private readonly home: string;
  private readonly onNote: (note: string) => void;

  constructor(home: string, onNote: (note: string) => void) {
    this.home = home;
    this.onNote = onNote;
  }

  add(record: JobRecord): void {
    rankLast(this.home, fileOf(record), this.unsortedFilesIn('jobs'));
    for (const marker of markersOf(record)) writeAtomically(this.path(marker, fileOf(record)), '', { durable: true });
    writeAtomically(this.path('jobs', fileOf(record)), encodeRecord(record), { durable: true });
  }

  /** Changes a record as it stands now, which may be newer than the caller's copy. */
  async update(known: JobRecord, change: (current: JobRecord) => Partial<JobRecord>): Promise<JobRecord> {
    const { task } = known;
    if (task !== undefined) {
      const sweep = this.read(fileOf(known));
      if (!sweep) return known;
      const changed = await this.update(sweep, (current) =>
        changeOfSweep(current, task, change(taskRecords(current)(task))),
      );
      return taskRecords(changed)(task);
    }
    const file = fileOf(known);
    return withLock(join(this.home, 'locks', `record-${known.id}`), () => {
      const current = this.reread(known);
      const next = { ...current, ...change(current) };
      const [before, after] = [markersOf(current), markersOf(next)];
      for (const marker of after) if (!before.includes(marker)) writeAtomically(this.path(marker, file), '');
      const text = encodeRecord(next);
      if (text !== encodeRecord(current)) writeAtomically(this.path('jobs', file), text, { durable: true });
      for (const marker of MARKERS) if (!after.includes(marker)) removeIfAny(this.path(marker, file));
      return next;
    });
  }

  reread(known: JobRecord): JobRecord {
    return this.related(known, known) ?? known;
  }

  /** As `reread`, with one reading of a sweep for any number of its tasks. */
  rereadAll(records: JobRecord[]): JobRecord[] {
    const sweeps = new Map<string, (task: number) => JobRecord>();
    return records.map((known) => {
      if (known.task === undefined) return this.reread(known);
      const id = sweepIdOf(known.id);
      if (!sweeps.has(id)) sweeps.set(id, taskRecords(this.reread({ ...known, id, task: undefined })));
      return sweeps.get(id)?.(known.task) ?? known;
    });
  }

  /** Newest first. */
  entries(): Entry[] {
    return this.filesIn('jobs').reverse().map(entryOf);
  }

  /** The files of the `count` latest jobs and of those in `ids`, oldest first. Entrants do not count as jobs. */
  latest(count: number, ids: Set<string>): { files: string[]; leftOut: number } {
    const all = this.filesIn('jobs').filter((file) => !isEntrantId(file.slice(0, -EXTENSION.length)));
    const older = ids.size ? all.slice(0, -count).filter((file) => ids.has(entryOf(file).id)) : [];
    const files = older.concat(all.slice(-count));
    return { files, leftOut: all.length - files.length };
  }

  /** The jobs that are not over, or may yet have a twin in a queue. */
  open(): JobRecord[] {
    return this.marked('open');
  }

  /** The jobs that need a process on this machine: unsettled races, held jobs, sweeps that are not all sent, and background fetches. */
  tended(): JobRecord[] {
    return this.marked('tended');
  }

  /** The record of a job, an entrant or a task in the same project as `known`. */
  related(
    known: Pick<JobRecord, 'project'>,
    { id, submittedAt, task }: Pick<JobRecord, 'id' | 'submittedAt' | 'task'>,
  ): JobRecord | undefined {
    const record = this.read(fileOf({ id, submittedAt, project: known.project }));
    return record && task !== undefined ? taskRecords(record)(task) : record;
  }

  /** One record that this sortie cannot read does not hide the others. */
  readAll(files: string[]): JobRecord[] {
    return files.flatMap((file) => {
      try {
        return this.read(file) ?? [];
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
    const path = this.path('jobs', file);
    const text = readTextIfAny(path);
    if (text === undefined) return undefined;
    const record = decodeRecord(text, path);
    if (record && fileOf(record) === file) return record;
    makePrivateFolder(join(this.home, 'damaged'));
    unlessMissing(() => renameSync(path, this.path('damaged', file)));
    for (const folder of MARKERS) removeIfAny(this.path(folder, file));
    this.onNote(`A job's record is damaged, and has been set aside as ${this.path('damaged', file)}.`);
    return undefined;
  }

  /** Runs `submit` unless the project has used this key before. `submit` must call `bind` before it sends anything. */
  withKey(
    project: string,
    key: string,
    submit: (first: JobRecord | undefined, bind: (record: JobRecord) => void) => Promise<JobRecord>,
    signal?: AbortSignal,
  ): Promise<JobRecord> {
    const name = shortHash(project, key);
    const path = join(this.home, 'keys', name);
    const bind = (record: JobRecord): void => writeAtomically(path, fileOf(record), { durable: true });
    const work = (): Promise<JobRecord> => {
      const file = readTextIfAny(path);
      const first = file ? this.read(file) : undefined;
      if (file && !first && existsSync(this.path('damaged', file))) {
        const message = `The key ${key} was used for ${entryOf(file).id}, whose record is damaged.`;
        throw new SortieError('storage', message, 'That job may have run. Use another key to run it again.');
      }
      return submit(first, bind);
    };
    return withLock(join(this.home, 'locks', `key-${name}`), work, signal);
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

function markersOf(record: JobRecord): Marker[] {
  const { status, straysUntil, race, isHeld } = record;
  const isOpen = !race && !isHeld && (!isFinal(status.state) || straysUntil !== undefined);
  return MARKERS.filter((marker) => (marker === 'open' ? isOpen : needsTending(record)));
}
