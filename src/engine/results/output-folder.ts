import {
  appendFileSync,
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { diskPath, textFromBytes } from '../../job/bytes.ts';
import { systemCode } from '../../job/errors.ts';
import { shortHash } from '../../job/id.ts';
import type { JobRecord } from '../../job/record.ts';
import { makePrivateFolder, readTextIfAny, removeIfAny, unlessMissing } from '../../system/files.ts';
import { outputDirOf } from '../job.ts';

export const LOG_NAME = 'sortie.log';

/** One output that cannot be put in its place. The others still can. */
export class Misfit extends Error {}

/** Makes `sortie-runs/ID`, in a `sortie-runs` that git ignores. */
export function makeOutputDir(record: JobRecord): string {
  const dir = outputDirOf(record);
  mkdirSync(dir, { recursive: true });
  const ignoreFile = join(dirname(dir), '.gitignore');
  if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, '*\n');
  return dir;
}

/** A job's outputs on this machine. Nothing that a cluster sends can make it write outside its folder. */
export class OutputFolder {
  private readonly dir: string;
  private readonly partials: string;
  /** One JSON line `[path, stamp, bytes]` for each verified copy. It is appended to, so a killed pull resumes. */
  private readonly journal: string;
  private readonly verified = new Map<string, { stamp: string; bytes: number }>();
  private readonly realFolders = new Set(['.']);

  constructor(home: string, record: JobRecord) {
    this.dir = outputDirOf(record);
    this.partials = join(dirname(this.dir), '.partial', record.id);
    this.journal = join(home, 'pulled', `${record.id}.jsonl`);
    for (const line of readTextIfAny(this.journal)?.split('\n') ?? []) {
      try {
        const [path, stamp, bytes] = JSON.parse(line) as [string, string, number];
        this.verified.set(path, { stamp, bytes });
      } catch {
        // A line that a crash cut short. Its file is fetched again.
      }
    }
  }

  /** Whether this version of the file came home, and is still there. */
  has(file: OutputFile): boolean {
    return this.verified.get(file.path)?.stamp === file.stamp && this.localSize(file) !== undefined;
  }

  /** As `has`, and the copy shows no sign of having been changed since. */
  hasIntact(file: OutputFile): boolean {
    return this.has(file) && this.localSize(file) === this.verified.get(file.path)?.bytes;
  }

  /** The files that cannot have a place here, each with the reason. */
  misfits(files: OutputFile[]): Map<OutputFile, string> {
    const foldsCase = existsSync(join(dirname(this.dir), '.GITIGNORE'));
    const fold = (path: string): string => (foldsCase ? path.normalize().toLowerCase() : path);
    const taken = new Map([[fold(LOG_NAME), LOG_NAME]]);
    const misfits = new Map<OutputFile, string>();
    for (const file of files) {
      const rival = taken.get(fold(file.path));
      if (file.path.split('/').some((part) => /^\.{0,2}$/.test(part))) misfits.set(file, 'its path leaves the folder');
      else if (rival !== undefined) misfits.set(file, `its name clashes with ${rival}`);
      else taken.set(fold(file.path), file.path);
    }
    return misfits;
  }

  /** Where a download grows until it is verified. */
  partialPath(file: OutputFile): string {
    mkdirSync(this.partials, { recursive: true });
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
      if (leavesFolder(file.path, target)) throw new Misfit(`it is a link out of the job's folder, to ${target}`);
      symlinkSync(content, partial);
    } else writeFileSync(partial, content);
    this.adopt(file, partial, content.length);
  }

  /** Moves a verified download into its place. */
  adopt(file: OutputFile, partial: string, bytes: number): void {
    if (!file.isLink) {
      chmodSync(partial, file.mode | 0o600);
      utimesSync(partial, new Date(), new Date(file.modifiedSeconds * 1000));
    }
    try {
      this.makeFolders(posix.dirname(file.path));
      renameSync(partial, diskPath(join(this.dir, file.path)));
    } catch (error) {
      removeIfAny(partial);
      const code = systemCode(error) ?? '';
      if (!['EISDIR', 'ENOTEMPTY', 'ENAMETOOLONG', 'EILSEQ', 'EINVAL'].includes(code)) throw error;
      throw new Misfit(`this disk cannot take a file of that name (${code})`);
    }
    if (!this.verified.size) makePrivateFolder(dirname(this.journal));
    this.verified.set(file.path, { stamp: file.stamp, bytes });
    appendFileSync(this.journal, `\n${JSON.stringify([file.path, file.stamp, bytes])}`);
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

  private localSize({ path }: OutputFile): number | undefined {
    return unlessMissing(() => lstatSync(diskPath(join(this.dir, path))).size);
  }

  private makeFolders(folder: string): void {
    if (this.realFolders.has(folder)) return;
    this.makeFolders(posix.dirname(folder));
    const path = diskPath(join(this.dir, folder));
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found) mkdirSync(path);
    else if (!found.isDirectory()) throw new Misfit(`${folder} is not a folder here`);
    this.realFolders.add(folder);
  }
}

/** A `..` after a name could climb out through another link, so only leading ones are allowed. */
function leavesFolder(path: string, target: string): boolean {
  const [, up = '', rest = ''] = /^((?:\.\.?(?:\/+|$))*)(.*)$/s.exec(target) ?? [];
  const climbs = up.split('/').filter((part) => part === '..').length;
  return target.startsWith('/') || rest.split('/').includes('..') || climbs >= path.split('/').length;
}
