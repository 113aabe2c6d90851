import { createHash } from 'node:crypto';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { bytesFromText } from '../../job/bytes.ts';
import { assignments, quote } from '../../job/shell-words.ts';
import type { JobSpec } from '../../job/spec.ts';
import { searchStarts } from '../../runner/output-globs.ts';
import { ask, compact, type Shell, sectionNamed } from '../../transport/shell.ts';
import type { FilePiece, OutputFile, Outputs } from '../backend.ts';
import { parseListing, selectOutputs } from './listing.ts';
import script from './outputs.sh?raw';
import read from './read.sh?raw';
import type { Readers } from './tree.ts';

/** Walking a large tree on a shared disk is slow, and says nothing meanwhile. */
export const LIST_PATIENCE_MS = 300_000;
const READ_PATIENCE_MS = 60_000;
const SLOWEST_DIGEST_BYTES_PER_MS = 20_000;

/** The outputs of the job whose folder `locate` puts in `$dir`, or `undefined` if that folder is gone. */
export async function openShellOutputs(
  shell: Shell,
  locate: string,
  spec: JobSpec,
  signal?: AbortSignal,
): Promise<Outputs | undefined> {
  const prelude = locate + compact(script);
  const reply = await ask(shell, { script: `${prelude}send_listing`, patienceMs: LIST_PATIENCE_MS, signal });
  const listing = sectionNamed(reply, 'listing');
  if (!listing) return undefined;
  const present = new Map(parseListing(sectionNamed(reply, 'present')?.text ?? '').map((file) => [file.path, file]));
  const asItIsNow = (file: OutputFile): OutputFile => {
    const now = present.get(file.path);
    return now && (now.bytes !== file.bytes || now.modifiedSeconds !== file.modifiedSeconds)
      ? { ...now, stamp: file.stamp, changedSince: true }
      : file;
  };
  return {
    files: selectOutputs(parseListing(listing.text), spec).map(asItIsNow),
    async search(globs, signal) {
      const find = `${prelude}mark listing\ncd "$dir/work/$prefix" 2>/dev/null || exit 0\nlist_existing ${searchStarts(globs)}`;
      const found = sectionNamed(await ask(shell, { script: find, patienceMs: LIST_PATIENCE_MS, signal }), 'listing');
      return selectOutputs(parseListing(found?.text ?? ''), { ...spec, outputs: globs });
    },
    ...shellReaders(shell, prelude),
  };
}

/** `locate` defines `sha256`, and the `$base` that paths are relative to. */
export function shellReaders(shell: Shell, locate: string, { followLinks = false } = {}): Readers {
  const prelude = locate + assignments({ follow_links: followLinks }) + compact(read);
  const room = new Room();
  return {
    readSmall: (files, signal) => readSmall(shell, prelude, files, room, signal),
    readLarge: (file, offset, signal) => readLarge(shell, prelude, file, offset, signal),
  };
}

/** One buffer for every batch: fresh ones would pile up faster than they are collected. */
class Room {
  private buffer = Buffer.alloc(0);
  private used = 0;

  clear(bytes: number): void {
    if (bytes > this.buffer.length) this.buffer = Buffer.allocUnsafeSlow(Math.max(bytes, 2 * this.buffer.length));
    this.used = 0;
  }

  take(bytes: number): Buffer {
    this.used += bytes;
    return this.buffer.subarray(this.used - bytes, this.used);
  }
}

async function readSmall(
  shell: Shell,
  prelude: string,
  files: OutputFile[],
  room: Room,
  signal: AbortSignal | undefined,
): Promise<Map<string, Buffer>> {
  const paths = bytesFromText(files.map(({ path }) => `./${path}\0`).join(''));
  const call = {
    script: `${prelude}send_small ${paths.length}`,
    input: () => [paths],
    patienceMs: READ_PATIENCE_MS,
    signal,
  };
  const wanted = new Map(files.map((file) => [file.path, file]));
  const contents = new Map<string, Buffer>();
  room.clear(files.reduce((sum, { bytes }) => sum + bytes, 0));
  let archive: Parser | undefined;
  let digests = '';
  for await (const part of shell.stream(call)) {
    if ('mark' in part) {
      archive?.end();
      archive =
        part.mark[0] === 'tar'
          ? new Parser({ onReadEntry: (entry) => keep(entry, wanted, contents, room) })
          : undefined;
      // A file that the archive loses is missed by the caller, who then asks for it alone.
      archive?.on('error', () => {});
    } else if (archive) archive.write(part.data);
    else digests += part.data.toString('latin1');
  }
  const expected = new Set(digests.match(/(?<=^\\?)[0-9a-f]{64}/gm));
  for (const [path, content] of contents) {
    if (!wanted.get(path)?.isLink && !expected.has(createHash('sha256').update(content).digest('hex')))
      contents.delete(path);
  }
  return contents;
}

/** Takes only what was asked for, at the size that was listed, so an archive can neither stray nor swell. */
function keep(entry: ReadEntry, wanted: Map<string, OutputFile>, contents: Map<string, Buffer>, room: Room): void {
  const file = wanted.get(entry.path.replace(/^\.\//, ''));
  // The parser replaces bytes that are not UTF-8, so such a link has to come alone.
  if (file?.isLink && entry.type === 'SymbolicLink' && !entry.linkpath?.includes('\ufffd'))
    contents.set(file.path, Buffer.from(entry.linkpath ?? ''));
  if (file && !file.isLink && entry.type === 'File' && entry.size === file.bytes) {
    const content = room.take(file.bytes);
    let filled = 0;
    entry.on('data', (chunk) => {
      filled += chunk.copy(content, filled);
    });
    entry.on('end', () => contents.set(file.path, content.subarray(0, filled)));
  }
  entry.resume();
}

async function* readLarge(
  shell: Shell,
  prelude: string,
  file: OutputFile,
  offset: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<FilePiece, void> {
  const script = `${prelude}send_large ${quote(`./${file.path}`)} ${offset}`;
  const patienceMs = READ_PATIENCE_MS + Math.round(file.bytes / SLOWEST_DIGEST_BYTES_PER_MS);
  for await (const part of shell.stream({ script, patienceMs, signal })) {
    if ('data' in part) yield part;
    else if (part.mark[0] === 'unreadable') yield { unreadable: true };
    else if (part.mark[0] === 'digest') yield { digest: part.mark[1] ?? '' };
  }
}
