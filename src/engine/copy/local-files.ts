import { readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import { systemCode } from '../../errors.ts';
import { diskPath, textFromBytes } from '../../text/bytes.ts';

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
      else if (found?.isFile()) files.push(described(path, found));
    }
  }
  walk('', []);
  return files;
}

export function localFile(top: string, path: string): OutputFile | undefined {
  const found = statThroughLinks(join(top, path));
  return found?.isFile() ? described(path, found) : undefined;
}

function described(path: string, { size, mode, mtimeMs, ctimeMs }: Stats): OutputFile {
  // tar has no time before 1970.
  const modifiedSeconds = Math.max(0, Math.floor(mtimeMs / 1000));
  return {
    path,
    isLink: false,
    bytes: size,
    mode: mode & 0o777,
    modifiedSeconds,
    stamp: `${size} ${mtimeMs} ${ctimeMs}`,
  };
}

export function statThroughLinks(path: string) {
  try {
    return statSync(diskPath(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '')) return undefined;
    throw error;
  }
}
