import {
  chmodSync,
  existsSync,
  lstatSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import type { RunRecord } from '../../model/record.ts';
import { RESULTS_MARK } from '../../model/results-mark.ts';
import { removeIfAny, unlessMissing } from '../../system/files.ts';
import { makeFolder } from '../../system/folders.ts';
import { diskPath, textFromBytes } from '../../text/bytes.ts';
import { selfAndParents } from '../../text/paths.ts';
import { digestOf, localDigest } from './digest.ts';
import type { Destination } from './download.ts';
import { flush } from './flush.ts';
import { appendToJournal, readJournal } from './journal.ts';
import type { Sized } from './losses.ts';
import { chosenDirOf, logNameOf, outputDirOf, RUNS_FOLDER } from './output-dir.ts';
import {
  asMisfit,
  isUnsafePath,
  LEAVES_FOLDER,
  Misfit,
  makeRealFolders,
  ownPartial,
  resumablePartial,
  setAside,
} from './placing.ts';
import type { LocalCopy, Version } from './versions.ts';

/** A journal's line for a verified copy. `bytes` is `null` for a link that was not made. Older lines have no digest. `after` is that of the run it came from. */
type CopyLine = [
  path: string,
  stamp: string,
  bytes: number | null,
  place?: string,
  mtime?: number,
  digest?: string,
  after?: number,
];
type Line = CopyLine | { vanished: Sized; after?: number };

/** The runs of a job that moves share one results folder, and so one journal. */
export function journalIdOf({ id, entrant }: RunRecord): string {
  return entrant?.moves ? entrant.id : id;
}

/** A job's outputs on this machine. Nothing that a cluster sends can make it write outside its folder. */
export class OutputFolder implements Destination {
  private readonly dir: string;
  /** Whether `dir` is an `output_dir`, where the user may keep files too. */
  private readonly isChosen: boolean;
  /** The names that the log takes. */
  private readonly logNames: string[];
  private readonly partials: string;
  /** A file gets its line there only once it has been flushed. */
  private readonly journal: string;
  /** How many attempts other runs made before this one. */
  private readonly after: number | undefined;
  private readonly verified = new Map<string, CopyLine>();
  /** The files that the job listed, and that went from the cluster before they came. */
  private readonly gone = new Map<string, Sized>();
  private unsaved: Line[] = [];
  private unflushed: OutputFile[] = [];
  private hasPartials = false;
  /** The names here of the files that cannot have their own. */
  private readonly places = new Map<string, string>();
  /** The targets of the links that were just not made, since they lead out of the folder. A link holds no data. */
  readonly outwardLinks = new Map<OutputFile, string>();
  /** The files that the user had edited or put here, and that the job's have just displaced, each with its new name. */
  readonly setAside = new Map<string, string>();
  /** The files that have just come while the job was adding to them. */
  readonly growing = new Set<string>();
  private readonly realFolders = new Set(['.']);

  constructor(home: string, record: RunRecord) {
    this.dir = outputDirOf(record);
    this.isChosen = chosenDirOf(record) !== undefined;
    this.logNames = [logNameOf(record), record.spec.autoPull?.logName ?? []].flat();
    this.partials = this.isChosen
      ? join(this.dir, PARTIAL_FOLDER, record.id)
      : join(record.project, RUNS_FOLDER, '.partial', record.id);
    this.journal = join(home, 'pulled', `${journalIdOf(record)}.jsonl`);
    this.after = record.entrant?.after;
    for (const line of readJournal(this.journal)) this.learn(line as Line);
  }

  /** Whether this version of the file came home, and something is still in its place. */
  has(file: OutputFile): boolean {
    return this.verified.get(file.path)?.[1] === file.stamp && (this.isLeftOut(file) || Boolean(this.copyOf(file)));
  }

  /** Whether a later run of the job has written this file too, and its version has come. */
  isSuperseded({ path }: OutputFile): boolean {
    return (this.verified.get(path)?.[6] ?? 0) > (this.after ?? 0);
  }

  /** Whether this is a link out of the folder, which has been told of. */
  isLeftOut(file: OutputFile): boolean {
    const [, stamp, bytes] = this.verified.get(file.path) ?? [];
    return bytes === null && stamp === file.stamp;
  }

  copyOf(file: OutputFile): LocalCopy | undefined {
    const [, stamp, bytes, , , digest] = this.verified.get(file.path) ?? [];
    if (stamp === undefined || bytes === null) return undefined;
    const path = this.pathOf(file);
    const found = unlessMissing(() => lstatSync(diskPath(path)));
    const inodeIn = (text: string): string | undefined => text.split(' ')[1];
    return found && { path, bytes: bytes ?? found.size, digest, isRewritten: inodeIn(stamp) === inodeIn(file.stamp) };
  }

  vanished(): Sized[] {
    return [...this.gone.values()];
  }

  noteVanished({ path, bytes }: OutputFile): void {
    if (!this.gone.has(path)) this.remember({ vanished: { path, bytes }, after: this.after });
  }

  /** The files that cannot have a place here, each with the reason. */
  misfits(files: OutputFile[]): Map<OutputFile, string> {
    return new Map(files.filter(({ path }) => isUnsafePath(path)).map((file) => [file, LEAVES_FOLDER]));
  }

  /** Gives a number to each name that is sortie's own, or that this disk cannot tell from another. */
  renameClashes(files: OutputFile[]): void {
    const foldsCase = existsSync(
      join(this.partials, '../..', (this.isChosen ? RESULTS_MARK : '.gitignore').toUpperCase()),
    );
    const fold = (path: string): string => (foldsCase ? path.normalize().toLowerCase() : path);
    const own = this.isChosen ? [...this.logNames, RESULTS_MARK, PARTIAL_FOLDER] : this.logNames;
    const taken = new Set([...own, ...[...this.verified.keys()].map((path) => fold(this.placeOf(path)))]);
    for (const { path } of files.filter((file) => !this.verified.has(file.path))) {
      // The clash may be between a file and a folder of this path.
      const clash = selfAndParents(path).find((part) => taken.has(fold(part)));
      let place = path;
      for (let number = 2; clash && (place === path || taken.has(fold(place))); number++) {
        if (!taken.has(fold(`${clash}.${number}`))) place = `${clash}.${number}${path.slice(clash.length)}`;
      }
      taken.add(fold(place));
      if (place !== path) this.places.set(path, place);
    }
  }

  placeOf(path: string): string {
    return this.places.get(path) ?? path;
  }

  partialPath(file: OutputFile): string {
    return resumablePartial(this.partialFolder(), file.path);
  }

  write(file: OutputFile, content: Buffer): void {
    const partial = ownPartial(this.partialFolder(), file.path);
    removeIfAny(partial);
    if (file.isLink) {
      const target = textFromBytes(content);
      if (leavesFolder(file.path, target)) {
        this.outwardLinks.set(file, target);
        this.remember([file.path, file.stamp, null]);
        return;
      }
      if (!target || target.includes('\0')) throw new Misfit('no link can have its target');
      symlinkSync(content, partial);
    } else writeFileSync(partial, content);
    this.adopt(file, { partial, bytes: content.length, digest: digestOf(content) });
  }

  adopt(file: OutputFile, { partial, bytes, digest, writer = 'none' }: Version): void {
    if (!file.isLink) {
      chmodSync(partial, file.mode | 0o600);
      const modified = new Date(file.modifiedSeconds * 1000);
      if (!Number.isNaN(modified.getTime())) utimesSync(partial, new Date(), modified);
    }
    try {
      makeRealFolders(this.dir, posix.dirname(this.placeOf(file.path)), this.realFolders);
      this.setEditAside(file, digest);
      renameSync(partial, diskPath(this.pathOf(file)));
    } catch (error) {
      removeIfAny(partial);
      throw asMisfit(error);
    }
    if (writer !== 'none') this.growing.add(file.path);
    this.unflushed.push(file);
    this.remember([file.path, file.stamp, bytes, this.places.get(file.path), file.modifiedSeconds, digest, this.after]);
  }

  async save(): Promise<void> {
    const { unsaved, unflushed } = this;
    [this.unsaved, this.unflushed] = [[], []];
    await this.flushCopies(unflushed);
    await appendToJournal(this.journal, unsaved);
  }

  flushCopies(files: OutputFile[]): Promise<void> {
    const made = files.filter((file) => !this.isLeftOut(file) && !this.isSuperseded(file));
    return flush(
      dirname(this.dir),
      made.map((file) => ({ path: this.pathOf(file), isLink: file.isLink })),
    );
  }

  /** Removes the folders for partial downloads, unless one is there to be resumed. */
  tidy(): void {
    this.hasPartials = false;
    for (const folder of [this.partials, dirname(this.partials)]) {
      try {
        rmdirSync(folder);
      } catch {
        return;
      }
    }
  }

  /** For when the cluster's copy is gone, and nothing more can come. */
  forget(): void {
    removeIfAny(this.journal);
    rmSync(this.partials, { recursive: true, force: true });
    this.tidy();
  }

  private partialFolder(): string {
    if (!this.hasPartials) makeFolder(this.partials);
    this.hasPartials = true;
    return this.partials;
  }

  private pathOf({ path }: OutputFile): string {
    return join(this.dir, this.placeOf(path));
  }

  private remember(line: Line): void {
    this.learn(line);
    this.unsaved.push(line);
  }

  private learn(line: Line): void {
    if (Array.isArray(line)) {
      const [path, , , place] = line;
      if (place) this.places.set(path, place);
      this.verified.set(path, line);
      this.gone.delete(path);
    } else if (line?.vanished && line.after === this.after) this.gone.set(line.vanished.path, line.vanished);
  }

  /** Only a file that is as it came, or the same as the new one, is replaced. */
  private setEditAside(file: OutputFile, newDigest: string): void {
    const path = this.pathOf(file);
    const found = lstatSync(diskPath(path), { throwIfNoEntry: false });
    if (!found || found.isDirectory()) return;
    const [, stamp, bytes, , modifiedSeconds = 0, digest] = this.verified.get(file.path) ?? [];
    const present = localDigest(path);
    // With no digest, the time must tell. It came in whole seconds, and some disks keep it to two.
    const hasItsTime = found.mtimeMs % 1000 === 0 && Math.abs(found.mtimeMs / 1000 - modifiedSeconds) <= 2;
    const isAsItCame = digest
      ? present === digest
      : stamp !== file.stamp && found.size === bytes && (hasItsTime || found.isSymbolicLink());
    if (!isAsItCame && present !== newDigest)
      this.setAside.set(this.placeOf(file.path), setAside(this.dir, this.placeOf(file.path)));
  }
}

/** A `..` after a name could climb out through another link, so only leading ones are allowed. */
function leavesFolder(path: string, target: string): boolean {
  const [, up = '', rest = ''] = /^((?:\.\.?(?:\/+|$))*)(.*)$/s.exec(target) ?? [];
  const climbs = up.split('/').filter((part) => part === '..').length;
  return target.startsWith('/') || rest.split('/').includes('..') || climbs >= path.split('/').length;
}
