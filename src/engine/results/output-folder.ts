import {
  appendFileSync,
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
import { LOG_NAME, PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import { diskPath, textFromBytes } from '../../job/bytes.ts';
import { shortHash } from '../../job/id.ts';
import { selfAndParents } from '../../job/paths.ts';
import type { JobRecord } from '../../job/record.ts';
import { RESULTS_MARK } from '../../job/results-mark.ts';
import { readTextIfAny, removeIfAny, unlessMissing } from '../../system/files.ts';
import { makeFolder, makePrivateFolder } from '../../system/folders.ts';
import { chosenDirOf, outputDirOf, RUNS_FOLDER } from './output-dir.ts';
import { asMisfit, isUnsafePath, LEAVES_FOLDER, Misfit, makeRealFolders } from './placing.ts';

/** A job's outputs on this machine. Nothing that a cluster sends can make it write outside its folder. */
export class OutputFolder {
  private readonly dir: string;
  /** Whether `dir` is an `output_dir`, where the user may keep files too. */
  private readonly isChosen: boolean;
  private readonly partials: string;
  /** One JSON line `[path, stamp, bytes, place, mtime]` for each verified copy. It is appended to, so a killed pull resumes. */
  private readonly journal: string;
  /** `bytes` is `null` for a link that was not made. */
  private readonly verified = new Map<string, { stamp: string; bytes: number | null; modifiedSeconds?: number }>();
  /** The names here of the files that cannot have their own. */
  private readonly places = new Map<string, string>();
  /** The targets of the links that were just not made, since they lead out of the folder. A link holds no data. */
  readonly outwardLinks = new Map<OutputFile, string>();
  /** The files that the user had edited or put here, and that the job's have just displaced, each with its new name. */
  readonly setAside = new Map<string, string>();
  private readonly realFolders = new Set(['.']);

  constructor(home: string, record: JobRecord) {
    this.dir = outputDirOf(record);
    this.isChosen = chosenDirOf(record) !== undefined;
    this.partials = this.isChosen
      ? join(this.dir, PARTIAL_FOLDER, record.id)
      : join(record.project, RUNS_FOLDER, '.partial', record.id);
    this.journal = join(home, 'pulled', `${record.id}.jsonl`);
    for (const line of readTextIfAny(this.journal)?.split('\n') ?? []) {
      try {
        const [path, stamp, bytes, place, modifiedSeconds] = JSON.parse(line) as [
          string,
          string,
          number | null,
          string?,
          number?,
        ];
        if (place) this.places.set(path, place);
        this.verified.set(path, { stamp, bytes, modifiedSeconds });
      } catch {
        // A line that a crash cut short. Its file is fetched again.
      }
    }
  }

  /** Whether this version of the file came home, and is still there. */
  has(file: OutputFile): boolean {
    const known = this.verified.get(file.path);
    return known?.stamp === file.stamp && (known.bytes === null || this.localSize(file) !== null);
  }

  /** As `has`, and the copy shows no sign of having been changed since. */
  hasIntact(file: OutputFile): boolean {
    const bytes = this.verified.get(file.path)?.bytes;
    return this.has(file) && (bytes === null || this.localSize(file) === bytes);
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
    const own = this.isChosen ? [LOG_NAME, RESULTS_MARK, PARTIAL_FOLDER] : [LOG_NAME];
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

  /** Where a download grows until it is verified. */
  partialPath(file: OutputFile): string {
    makeFolder(this.partials);
    // A link that a killed pull left here must never be opened as a file.
    const path = join(this.partials, shortHash(file.path));
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) removeIfAny(path);
    return path;
  }

  write(file: OutputFile, content: Buffer): void {
    const partial = this.partialPath(file);
    removeIfAny(partial);
    if (file.isLink) {
      const target = textFromBytes(content);
      if (leavesFolder(file.path, target)) {
        this.outwardLinks.set(file, target);
        this.remember(file, null);
        return;
      }
      if (!target || target.includes('\0')) throw new Misfit('no link can have its target');
      symlinkSync(content, partial);
    } else writeFileSync(partial, content);
    this.adopt(file, partial, content.length);
  }

  /** Moves a verified download into its place. */
  adopt(file: OutputFile, partial: string, bytes: number): void {
    if (!file.isLink) {
      chmodSync(partial, file.mode | 0o600);
      const modified = new Date(file.modifiedSeconds * 1000);
      if (!Number.isNaN(modified.getTime())) utimesSync(partial, new Date(), modified);
    }
    try {
      makeRealFolders(this.dir, posix.dirname(this.placeOf(file.path)), this.realFolders);
      this.setEditAside(file.path);
      renameSync(partial, diskPath(join(this.dir, this.placeOf(file.path))));
    } catch (error) {
      removeIfAny(partial);
      throw asMisfit(error);
    }
    this.remember(file, bytes);
  }

  /** Removes the folders for partial downloads, unless one is there to be resumed. */
  tidy(): void {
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

  private remember({ path, stamp, modifiedSeconds }: OutputFile, bytes: number | null): void {
    if (!this.verified.size) makePrivateFolder(dirname(this.journal));
    this.verified.set(path, { stamp, bytes, modifiedSeconds });
    appendFileSync(this.journal, `\n${JSON.stringify([path, stamp, bytes, this.places.get(path), modifiedSeconds])}`);
  }

  private setEditAside(path: string): void {
    const known = this.verified.get(path);
    const onDisk = (name: string) => diskPath(join(this.dir, name));
    const place = this.placeOf(path);
    const found = (known || this.isChosen) && lstatSync(onDisk(place), { throwIfNoEntry: false });
    if (!found || found.isDirectory()) return;
    // Some disks keep times to two seconds.
    const isAsItCame =
      found.size === known?.bytes && Math.abs(found.mtimeMs / 1000 - (known.modifiedSeconds ?? 0)) <= 2;
    if (known && (isAsItCame || !found.isFile())) return;
    let aside = `${place}.edited`;
    for (let number = 2; existsSync(onDisk(aside)); number++) aside = `${place}.edited.${number}`;
    renameSync(onDisk(place), onDisk(aside));
    this.setAside.set(place, aside);
  }

  private localSize({ path }: OutputFile): number | null {
    return unlessMissing(() => lstatSync(diskPath(join(this.dir, this.placeOf(path)))).size) ?? null;
  }
}

/** A `..` after a name could climb out through another link, so only leading ones are allowed. */
function leavesFolder(path: string, target: string): boolean {
  const [, up = '', rest = ''] = /^((?:\.\.?(?:\/+|$))*)(.*)$/s.exec(target) ?? [];
  const climbs = up.split('/').filter((part) => part === '..').length;
  return target.startsWith('/') || rest.split('/').includes('..') || climbs >= path.split('/').length;
}
