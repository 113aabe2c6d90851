import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { SortieError } from '../../../errors.ts';
import type { Watcher } from '../../../model/progress.ts';
import { tarHeader, tarPadding } from '../../../snapshot/tar.ts';
import { bytesFromText, diskPath } from '../../../text/bytes.ts';
import { quoteAll } from '../../../text/shell-words.ts';
import { ask, compact, type Shell } from '../../../transport/shell.ts';
import type { OutputFile } from '../../backend.ts';
import { SLOWEST_DIGEST_BYTES_PER_MS } from '../../outputs/over-shell.ts';
import { tarOf } from '../payload.ts';
import { UPLOAD_PATIENCE_MS } from '../upload.ts';
import receive from './receive.sh?raw';

/** A batch is what a lost connection costs. */
const BATCH_BYTES = 256 * 1024 ** 2;
const BATCH_FILES = 2000;

/** `locate` sets `$base`, the folder that they go to. */
export async function writeFiles(
  shell: Shell,
  locate: string,
  from: string,
  files: OutputFile[],
  needsBackup: (file: OutputFile) => boolean,
  { onProgress, signal }: Watcher,
): Promise<Map<string, string>> {
  const setAside = new Map<string, string>();
  const total = files.reduce((sum, file) => sum + file.bytes, 0);
  let done = 0;
  for (let at = 0; at < files.length; ) {
    const batch: OutputFile[] = [];
    let bytes = 0;
    for (; at < files.length && batch.length < BATCH_FILES && bytes < BATCH_BYTES; at++) {
      batch.push(files[at] as OutputFile);
      bytes += (files[at] as OutputFile).bytes;
    }
    const folders = [...new Set(batch.map(({ path }) => posix.dirname(path)))];
    const backedUp = batch.filter(needsBackup);
    const placing = folders.flatMap((folder, index) => [
      `enter ${folder === '.' ? '' : quoteAll(folder.split('/'))}\n`,
      ...backedUp.flatMap(({ path }, number) =>
        posix.dirname(path) === folder ? `set_aside ${number} ${quoteAll([posix.basename(path)])}\n` : [],
      ),
      `place ${index}\n`,
    ]);
    const reply = await ask(shell, {
      script: locate + compact(receive) + placing.join(''),
      input: () => archive(from, batch, folders, (sent) => onProgress?.({ step: 'upload', bytes: done + sent, total })),
      patienceMs: UPLOAD_PATIENCE_MS + Math.round(bytes / SLOWEST_DIGEST_BYTES_PER_MS),
      signal,
    });
    for (const { name, words } of reply) {
      const path = name === 'aside' && backedUp[Number(words[0])]?.path;
      if (path) setAside.set(path, path + words[1]);
    }
    done += bytes;
  }
  return setAside;
}

/** What `receive.sh` takes. */
async function* archive(
  from: string,
  files: OutputFile[],
  folders: string[],
  onSent: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  const digest = createHash('sha256');
  let order = '';
  let sent = 0;
  for (const { path, bytes, mode, modifiedSeconds } of files) {
    const staged = `${folders.indexOf(posix.dirname(path))}/${posix.basename(path)}`;
    order += `${staged}\0`;
    yield tarHeader({ path: staged, mode: mode | 0o600, mtimeSeconds: modifiedSeconds, size: bytes });
    const end = sent + bytes;
    const versionOf = (): number => statSync(diskPath(join(from, path))).mtimeMs;
    const version = versionOf();
    for await (const chunk of bytes ? createReadStream(diskPath(join(from, path)), { end: bytes - 1 }) : []) {
      digest.update(chunk);
      yield chunk;
      sent += chunk.length;
      onSent(sent);
    }
    if (sent !== end || versionOf() !== version)
      throw new SortieError('storage', `${join(from, path)} changed while it was being read.`, 'Try again.');
    yield tarPadding(bytes);
  }
  yield tarOf([
    ['order', bytesFromText(order)],
    ['digest', Buffer.from(digest.digest('hex'))],
  ]);
}
