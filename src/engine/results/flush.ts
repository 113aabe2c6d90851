import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { SortieError, systemCode } from '../../errors.ts';
import { runProgram } from '../../system/processes.ts';
import { inTurns } from '../../system/turns.ts';
import { diskPath } from '../../text/bytes.ts';

/** Past this many, one `syncfs` is some ten times faster than an `fsync` of each. */
const MANY = 200;
const AT_ONCE = 16;

/** Makes these files and links under `top` outlast a power cut, with the folders that name them. */
export async function flush(top: string, entries: { path: string; isLink?: boolean }[]): Promise<void> {
  if (entries.length > MANY && process.platform === 'linux') {
    const synced = await runProgram('sync', ['-f', top]);
    if (synced?.code === 0) return;
    if (synced) throw new SortieError('storage', `${top} could not be flushed: ${synced.stderr.trim()}`);
  }
  const paths = new Set<string>();
  for (const { path, isLink } of entries) {
    if (!isLink) paths.add(path);
    for (let below = path; below !== top && below !== dirname(below); below = dirname(below)) paths.add(dirname(below));
  }
  await inTurns([...paths], AT_ONCE, syncOne);
}

async function syncOne(path: string): Promise<void> {
  const handle = await open(diskPath(path), 'r');
  try {
    await handle.sync();
  } catch (error) {
    // Some network filesystems cannot sync a folder.
    if (systemCode(error) !== 'EINVAL' && systemCode(error) !== 'ENOTSUP') throw error;
  } finally {
    await handle.close();
  }
}
