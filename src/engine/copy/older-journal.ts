import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Entry } from '../../backends/transfer/entries.ts';
import { shortHash } from '../../model/id.ts';
import { unlessFailing } from '../../system/files.ts';
import { diskPath } from '../../text/bytes.ts';
import { readJournal } from '../results/journal.ts';
import type { Named } from './ends.ts';

type Stamps = Record<'here' | 'there', string>;

/**
 * Earlier releases kept a journal for a folder `here` and one on a cluster, with other stamps. It still tells that a
 * file in the target is as their last copy left it, and so needs no backup.
 */
export function leftByOlderRelease(
  home: string,
  here: string,
  { cluster, path }: Named,
  isUpload: boolean,
): (copy: Entry) => boolean {
  const lines = readJournal(join(home, 'copied', `${shortHash(here, cluster, path)}.jsonl`));
  const known = new Map(lines.filter((line): line is [string, Stamps] => Array.isArray(line)));
  return (copy) => {
    const stamps = known.get(copy.path);
    if (!stamps) return false;
    if (isUpload) return stamps.there === copy.stamp.replace(/ \d+ \d+/, '');
    const found = unlessFailing(() => statSync(diskPath(join(here, copy.path))));
    return found !== undefined && stamps.here === `${found.size} ${found.mtimeMs} ${found.ctimeMs}`;
  };
}
