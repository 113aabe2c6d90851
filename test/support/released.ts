import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { World } from './world.ts';

const ENTRIES = readFileSync(join(import.meta.dirname, '../fixtures/release-0.1.0.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const TEXTS = new Map(ENTRIES.map(({ path, text }) => [path, text]));
const RECORD = /^(state\/(?:jobs|open|tended)\/\d+\.)\w{8}\.((\w+)-\w+)\.json$/;
/** What tells a file's version: its inode and times. */
const STAMP = /\d+(?: \d{4}-\d\d-\d\d [\d:.]+ [-+]\d{4}){2}/g;

/**
 * Gives a world the project, state folder, root and load test that release 0.1.0 left, with only the named jobs in its
 * ledger. It gives their ids by name. With `isMoved`, the files have new inodes, as after a move to another disk.
 */
export function layOutRelease(world: World, names: string[], { isMoved = false, kubeconfig = '' } = {}) {
  const ids: Record<string, string> = {};
  const projectTag = createHash('sha256')
    .update(JSON.stringify([world.project]))
    .digest('hex')
    .slice(0, 8);
  const local = (text) =>
    text.replaceAll('@BASE@', world.root).replaceAll('@HOST@', hostname()).replaceAll('@KUBECONFIG@', kubeconfig);
  const files = [];
  for (const entry of ENTRIES) {
    const [, start, id, name] = RECORD.exec(entry.path) ?? [];
    if (id && !names.includes(name)) continue;
    if (id) ids[name] = id;
    const path = join(world.root, id ? `${start}${projectTag}.${id}.json` : entry.path);
    if (entry.path.endsWith('/')) mkdirSync(path, { recursive: true, mode: entry.mode });
    else if (entry.target) symlinkSync(local(entry.target), path);
    else if (entry.linkOf) linkSync(join(world.root, entry.linkOf), path);
    else {
      const content = entry.base64 ? Buffer.from(entry.base64, 'base64') : local(TEXTS.get(entry.copyOf ?? entry.path));
      files.push({ ...entry, path, content });
      write(files.at(-1));
    }
  }
  if (!isMoved) renewStamps(files);
  return ids;
}

function write({ path, content, mode, mtime }) {
  writeFileSync(path, content, { mode });
  utimesSync(path, mtime, mtime);
}

/** Listings and journals hold the stamps that the files had where they were made. */
function renewStamps(files) {
  const stamped = files.filter(({ stamp }) => stamp);
  const now = execFileSync('stat', ['-c', '%i %y %z', ...stamped.map(({ path }) => path)], { encoding: 'utf8' }).split(
    '\n',
  );
  const renewed = new Map(stamped.map(({ stamp }, index) => [stamp, now[index]]));
  for (const file of files.filter(({ text }) => text?.match(STAMP)))
    write({ ...file, content: file.content.replace(STAMP, (stamp) => renewed.get(stamp) ?? stamp) });
}
