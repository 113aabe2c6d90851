import { createHash } from 'node:crypto';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import type { Run } from '../../model/run.ts';
import digests from '../../runner/digest.sh?raw';
import { bytesFromText } from '../../text/bytes.ts';
import { quote } from '../../text/shell-words.ts';
import { ask, type Call, compact, type Shell, sectionNamed } from '../../transport/shell.ts';
import type { OutputFile, Outputs, Writer } from '../backend.ts';
import { noOutputs, QUIET_SECONDS, selectOutputs } from './listing.ts';
import read from './read.sh?raw';
import { emptySurvey, outputsIn, projectFolder, type SurveyRequest, survey, writtenIn } from './survey.ts';
import { joinedTree, type Origin, type Readers } from './tree.ts';

const READ_PATIENCE_MS = 60_000;
export const SLOWEST_DIGEST_BYTES_PER_MS = 20_000;
const SHA256_LENGTH = 64;
const SEND_LOG_DIGEST = '[ ! -e "$dir/log" ] || { digest=$(sha256 <"$dir/log") && mark log "$digest"; }';

/** The outputs of the job whose folder `locate` puts in `$dir`, or `undefined` if that folder is gone. */
export async function openShellOutputs(
  shell: Shell,
  locate: string,
  job: Run,
  signal?: AbortSignal,
): Promise<Outputs | undefined> {
  const enter = `${locate}\n[ -d "$dir" ] || exit 0\ncd "\${dir%/*}" || exit\n`;
  const list = async (more: Partial<SurveyRequest>, signal: AbortSignal | undefined) => {
    const found = await survey(shell, job, { locate: enter, folders: `echo "\${dir##*/}"`, ...more }, signal);
    return found && { ...found, folder: [...found.folders.values()][0] ?? emptySurvey() };
  };
  const first = await list({}, signal);
  if (!first) return undefined;
  return {
    files: outputsIn(first.folder, job, job.status, first.nowSeconds),
    gaps: first.gaps,
    nowMs: first.nowSeconds * 1000 || undefined,
    ...shellReaders(shell, `${locate}\nbase=$dir/${quote(projectFolder(job))}\n`),
    async search(globs, signal) {
      const { asListed, unlisted } = (await list({ of: globs }, signal))?.folder ?? emptySurvey();
      return selectOutputs([...asListed, ...unlisted], { ...job.spec, outputs: globs });
    },
    async written(signal) {
      const now = await list({ of: 'written', andThen: SEND_LOG_DIGEST }, signal);
      if (!now) return { ...noOutputs(), gaps: [] };
      const part = shellReaders(shell, `${locate}\nbase=$dir\n`);
      const origins = writtenIn(now.folder, job, job.status, now.nowSeconds).map(([file, path]): [string, Origin] => [
        file.path,
        { part, file: { ...file, path } },
      ]);
      return {
        ...joinedTree(new Map(origins)),
        gaps: now.gaps,
        logDigest: sectionNamed(now.reply, 'log')?.words[0],
        seal: `dir=${quote(job.id)}\n${now.seal}`,
      };
    },
  };
}

/** `locate` defines the `$base` that paths are relative to. */
export function shellReaders(shell: Shell, locate: string): Readers {
  const prelude = locate + compact(digests + read);
  const room = new Room();
  return {
    async readSmall(files, signal) {
      const call = callOnFiles(`${prelude}send_small`, files, signal);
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
    },
    async *readLarge(file, offset, signal) {
      const script = `${prelude}send_large ${quote(`./${file.path}`)} ${offset} ${file.mayChange ? QUIET_SECONDS : 0}`;
      for await (const part of shell.stream({ script, patienceMs: patienceFor(file.bytes), signal })) {
        const [name, digest = '', writer, age] = 'mark' in part ? part.mark : [];
        if ('data' in part) yield part;
        else if (name === 'unreadable') yield { unreadable: true };
        else if (name === 'missing') yield { missing: true };
        else if (name === 'digest') yield { digest, writer: writer as Writer | undefined, ageSeconds: Number(age) };
      }
    },
    async readDigests(files, signal) {
      // Programs differ in how they print a name with a line break or a backslash, so such files are left out.
      const plain = files.filter(({ path, isLink }) => !isLink && !/[\n\r\\]/.test(path));
      const reply = plain.length ? await ask(shell, callOnFiles(`${prelude}send_digests`, plain, signal)) : [];
      const lines = sectionNamed(reply, 'digests')?.text.split('\n') ?? [];
      return new Map(lines.map((line) => [line.slice(SHA256_LENGTH + '  ./'.length), line.slice(0, SHA256_LENGTH)]));
    },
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

/** Calls a function of `read.sh` that takes paths on its stdin. */
function callOnFiles(script: string, files: OutputFile[], signal: AbortSignal | undefined): Call {
  const paths = bytesFromText(files.map(({ path }) => `./${path}\0`).join(''));
  const patienceMs = patienceFor(files.reduce((sum, { bytes }) => sum + bytes, 0));
  return { script: `${script} ${paths.length}`, input: () => [paths], patienceMs, signal };
}

function patienceFor(bytes: number): number {
  return READ_PATIENCE_MS + Math.round(bytes / SLOWEST_DIGEST_BYTES_PER_MS);
}

/** Takes only what was asked for, at the size that was listed, so an archive can neither stray nor swell. */
function keep(entry: ReadEntry, wanted: Map<string, OutputFile>, contents: Map<string, Buffer>, room: Room): void {
  const file = wanted.get(entry.path.replace(/^\.\//, ''));
  // The parser replaces bytes that are not UTF-8, so such a link has to come alone.
  if (file?.isLink && entry.type === 'SymbolicLink' && !entry.linkpath?.includes('\ufffd'))
    contents.set(file.path, Buffer.from(entry.linkpath ?? ''));
  if (file && !file.isLink && entry.type === 'File' && isAsListed(entry, file)) {
    const content = room.take(file.bytes);
    let filled = 0;
    entry.on('data', (chunk) => {
      filled += chunk.copy(content, filled);
    });
    entry.on('end', () => contents.set(file.path, content.subarray(0, filled)));
  }
  entry.resume();
}

function isAsListed({ size, mtime }: ReadEntry, { bytes, modifiedSeconds, mayChange }: OutputFile): boolean {
  return size === bytes && (!mayChange || Math.floor(Number(mtime) / 1000) === modifiedSeconds);
}
