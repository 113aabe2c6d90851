import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { diskPath, textFromBytes } from '../../job/bytes.ts';
import { systemCode } from '../../job/errors.ts';

/** The files under a folder of this machine. A link counts as what it leads to, unless that is nothing or a folder above it. */
export function listLocalFiles(top: string, exclude: string[]): OutputFile[] {
  const files: OutputFile[] = [];
  function walk(folder: string, above: string[]): void {
    const real = realpathSync.native(diskPath(join(top, folder)), 'latin1');
    if (above.includes(real)) return;
    for (const name of readdirSync(diskPath(join(top, folder)), 'buffer').map(textFromBytes)) {
      const path = join(folder, name);
      const found = exclude.includes(name) ? undefined : statThroughLinks(join(top, path));
      if (found?.isDirectory()) walk(path, [...above, real]);
      else if (found?.isFile()) {
        // tar has no time before 1970.
        const modifiedSeconds = Math.max(0, Math.floor(found.mtimeMs / 1000));
        files.push({ path, isLink: false, bytes: found.size, mode: found.mode & 0o777, modifiedSeconds, stamp: '' });
      }
    }
  }
  walk('', []);
  return files;
}

export function statThroughLinks(path: string) {
  try {
    return statSync(diskPath(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '')) return undefined;
    throw error;
  }
}
