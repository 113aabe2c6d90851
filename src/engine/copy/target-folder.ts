import { chmodSync, lstatSync, mkdirSync, renameSync, rmdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import { diskPath } from '../../job/bytes.ts';
import { systemCode } from '../../job/errors.ts';
import { shortHash } from '../../job/id.ts';
import { listIfAny, unlessMissing } from '../../system/files.ts';
import { Misfit, type OutputFolder } from '../results/output-folder.ts';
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
    return join(this.realFolder([PARTIAL_FOLDER]), shortHash(path));
  }

  write(file: OutputFile, content: Buffer): void {
    const partial = this.partialPath(file);
    writeFileSync(partial, content);
    this.adopt(file, partial);
  }

  adopt({ path, mode, modifiedSeconds }: OutputFile, partial: string): void {
    const names = path.split('/');
    if (names.some((name) => /^\.{0,2}$/.test(name))) throw new Misfit('its path leaves the folder');
    chmodSync(partial, mode | 0o600);
    utimesSync(partial, new Date(), new Date(modifiedSeconds * 1000));
    try {
      renameSync(partial, diskPath(join(this.realFolder(names.slice(0, -1)), names.at(-1) as string)));
    } catch (error) {
      const code = systemCode(error) ?? '';
      if (!/^(EISDIR|ENOTEMPTY|ENAMETOOLONG|EILSEQ|EINVAL)$/.test(code)) throw error;
      throw new Misfit(`nothing can be written under that name here (${code})`);
    }
  }

  /** What is still partial stays, to be resumed. */
  tidy(): void {
    const partials = join(this.dir, PARTIAL_FOLDER);
    if (!listIfAny(partials).length) unlessMissing(() => rmdirSync(partials));
  }

  private realFolder(names: string[]): string {
    let folder = this.dir;
    for (const name of names) {
      folder = join(folder, name);
      const found = lstatSync(diskPath(folder), { throwIfNoEntry: false });
      if (!found) mkdirSync(diskPath(folder));
      else if (!found.isDirectory()) throw new Misfit(`${folder} is a link or a file here`);
    }
    return folder;
  }
}
