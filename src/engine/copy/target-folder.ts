import { chmodSync, renameSync, rmdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import { diskPath } from '../../job/bytes.ts';
import { shortHash } from '../../job/id.ts';
import { listIfAny, unlessMissing } from '../../system/files.ts';
import type { OutputFolder } from '../results/output-folder.ts';
import { asMisfit, isUnsafePath, LEAVES_FOLDER, Misfit, makeRealFolders } from '../results/placing.ts';
import { statThroughLinks } from './local-files.ts';

/** The folder on this machine that a copy goes to. It makes no link and follows none, so nothing lands outside it. */
export class TargetFolder implements Pick<OutputFolder, 'partialPath' | 'write' | 'adopt'> {
  private readonly dir: string;

  constructor(dir: string) {
    this.dir = dir;
  }

  has({ path, bytes, modifiedSeconds }: OutputFile): boolean {
    const found = statThroughLinks(join(this.dir, path));
    return found?.size === bytes && Math.floor(found.mtimeMs / 1000) === modifiedSeconds;
  }

  partialPath({ path }: OutputFile): string {
    makeRealFolders(this.dir, PARTIAL_FOLDER);
    return join(this.dir, PARTIAL_FOLDER, shortHash(path));
  }

  write(file: OutputFile, content: Buffer): void {
    const partial = this.partialPath(file);
    writeFileSync(partial, content);
    this.adopt(file, partial);
  }

  adopt({ path, mode, modifiedSeconds }: OutputFile, partial: string): void {
    if (isUnsafePath(path)) throw new Misfit(LEAVES_FOLDER);
    chmodSync(partial, mode | 0o600);
    utimesSync(partial, new Date(), new Date(modifiedSeconds * 1000));
    try {
      makeRealFolders(this.dir, posix.dirname(path));
      renameSync(partial, diskPath(join(this.dir, path)));
    } catch (error) {
      throw asMisfit(error);
    }
  }

  /** What is still partial stays, to be resumed. */
  tidy(): void {
    const partials = join(this.dir, PARTIAL_FOLDER);
    if (!listIfAny(partials).length) unlessMissing(() => rmdirSync(partials));
  }
}
