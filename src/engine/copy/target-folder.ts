import { chmodSync, renameSync, rmdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import { listIfAny, removeIfAny, unlessMissing } from '../../system/files.ts';
import { diskPath } from '../../text/bytes.ts';
import type { Destination } from '../results/download.ts';
import { flush } from '../results/flush.ts';
import {
  asMisfit,
  isUnsafePath,
  LEAVES_FOLDER,
  Misfit,
  makeRealFolders,
  ownPartial,
  resumablePartial,
  setAside,
} from '../results/placing.ts';
import type { LocalCopy, Version } from '../results/versions.ts';
import { localFile } from './local-files.ts';
import type { Pairs } from './pairs.ts';

/** The folder on this machine that a copy goes to. It makes no link and follows none, so nothing lands outside it. */
export class TargetFolder implements Destination {
  private readonly unflushed: { path: string }[] = [];
  /** The new names of the files that were in the way. */
  readonly setAside = new Map<string, string>();

  constructor(
    private readonly dir: string,
    private readonly pairs: Pairs,
  ) {}

  copyOf({ path }: OutputFile): LocalCopy | undefined {
    const found = localFile(this.dir, path);
    return found && { path: join(this.dir, path), bytes: found.bytes, isRewritten: false };
  }

  partialPath({ path }: OutputFile): string {
    return resumablePartial(this.partialFolder(), path);
  }

  write(file: OutputFile, content: Buffer): void {
    const partial = ownPartial(this.partialFolder(), file.path);
    removeIfAny(partial);
    writeFileSync(partial, content);
    this.adopt(file, { partial });
  }

  adopt(file: OutputFile, { partial }: Pick<Version, 'partial'>): void {
    const { path, mode, modifiedSeconds } = file;
    if (isUnsafePath(path)) throw new Misfit(LEAVES_FOLDER);
    chmodSync(partial, mode | 0o600);
    utimesSync(partial, new Date(), new Date(modifiedSeconds * 1000));
    try {
      makeRealFolders(this.dir, posix.dirname(path));
      const present = localFile(this.dir, path);
      if (present && !this.pairs.mayReplace('here', present, file)) this.setAside.set(path, setAside(this.dir, path));
      renameSync(partial, diskPath(join(this.dir, path)));
    } catch (error) {
      throw asMisfit(error);
    }
    const placed = localFile(this.dir, path);
    if (placed) this.pairs.note(placed, file);
    this.unflushed.push({ path: join(this.dir, path) });
  }

  save(): Promise<void> {
    return this.pairs.save(flush(dirname(this.dir), this.unflushed.splice(0)));
  }

  /** What is still partial stays, to be resumed. */
  tidy(): void {
    const partials = join(this.dir, PARTIAL_FOLDER);
    if (!listIfAny(partials).length) unlessMissing(() => rmdirSync(partials));
  }

  private partialFolder(): string {
    makeRealFolders(this.dir, PARTIAL_FOLDER);
    return join(this.dir, PARTIAL_FOLDER);
  }
}
