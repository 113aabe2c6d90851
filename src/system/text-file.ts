import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { messageOf, SortieError, systemCode } from '../errors.ts';
import { diskPath, textFromBytes } from '../text/bytes.ts';
import { formatBytes } from '../text/format.ts';

const CHUNK_BYTES = 64 * 1024;
const POLL_MS = 5;
/** A named pipe's writer may have been started along with sortie. */
const WRITER_PATIENCE_MS = 1000;
/** A writer such as `pass` may be asking for a passphrase. */
const DATA_PATIENCE_MS = 120_000;
/** What a shell's `|` or `<(...)` makes has had its writer from the start. */
const INHERITED = /^\/(dev\/(stdin|fd\/\d+)|proc\/\w+\/fd\/\d+)$/;

const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

const PROBLEMS: Record<string, [reason: string, fix: string]> = {
  ENOENT: ['it does not exist', 'Check the path.'],
  ENOTDIR: ['it does not exist', 'Check the path.'],
  EISDIR: ['it is a folder', 'Put a file there, or name another path.'],
  EACCES: ['permission is denied', 'Make it readable with chmod u+r.'],
};

export class UnreadableFile extends SortieError {
  /** Such as "it is a folder". */
  readonly why: string;

  constructor(what: string, reason: string, fix: string, cause?: unknown) {
    super('usage', `Cannot read the ${what}: ${reason}.`, fix, { cause });
    this.why = reason;
  }
}

/** Reads a file as editors save it: the text has no byte order mark, and LF line ends. `kind` is for messages. */
export function readTextFile(path: string, kind: string, limitBytes: number): string {
  const text = decodeText(readFileBytes(path, kind, limitBytes), `${kind} ${path}`);
  // Among LF line ends, a lone CR is data.
  return text.replace(text.includes('\n') ? /\r{1,2}\n/g : /\r/g, '\n');
}

/** Runs one of these readers, and gives `undefined` if the file is not there. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnreadableFile && /^(ENOENT|ENOTDIR)$/.test(systemCode(error.cause) ?? '')) return undefined;
    throw error;
  }
}

/** Text is UTF-8, unless its byte order mark declares UTF-16. Stray bytes are kept, as a shell and git keep them. */
function decodeText(bytes: Buffer, what: string): string {
  const declared = BYTE_ORDER_MARKS[bytes.toString('hex', 0, 2)];
  const text = declared ? new TextDecoder(declared).decode(bytes) : textFromBytes(bytes);
  if (!text.includes('\0')) return text.replace(/^\ufeff+/, '');
  const reason = 'it holds a NUL byte, so it is not text, or is UTF-16 without a byte order mark, or UTF-32';
  throw new UnreadableFile(what, reason, 'Save it as UTF-8 text.');
}

/** The one way to read a file of the user's. It may be a pipe, such as `<(pass show env)`, which has no size to ask for. */
export function readFileBytes(path: string, kind: string, limitBytes: number): Buffer {
  const refuse: Refuse = (...problem) => new UnreadableFile(`${kind} ${path}`, ...problem);
  let descriptor: number | undefined;
  try {
    // A blocking open of a pipe with no writer would never return.
    descriptor = openSync(diskPath(path), constants.O_RDONLY | constants.O_NONBLOCK);
    const awaitsWriter = fstatSync(descriptor).isFIFO() && !INHERITED.test(path);
    return readAll(descriptor, limitBytes, awaitsWriter, refuse);
  } catch (error) {
    if (error instanceof UnreadableFile) throw error;
    const [reason, fix] = PROBLEMS[systemCode(error) ?? ''] ?? [messageOf(error), 'Check the path.'];
    throw refuse(reason, fix, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

type Refuse = (reason: string, fix: string, cause?: unknown) => UnreadableFile;

function readAll(descriptor: number, limitBytes: number, awaitsWriter: boolean, refuse: Refuse): Buffer {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const parts: Buffer[] = [];
  let hasWriter = !awaitsWriter;
  for (let total = 0, waitedMs = 0; total <= limitBytes; ) {
    const length = readReady(descriptor, chunk);
    if (length === 0 && hasWriter) return Buffer.concat(parts);
    hasWriter ||= length !== 0;
    if (length) {
      parts.push(Buffer.from(chunk.subarray(0, length)));
      total += length;
      continue;
    }
    if (waitedMs >= (hasWriter ? DATA_PATIENCE_MS : WRITER_PATIENCE_MS)) {
      const reason = hasWriter ? 'its writer has not finished in two minutes' : 'it is a pipe that nothing writes to';
      throw refuse(reason, 'Put a file there, or name another path.');
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
    waitedMs += POLL_MS;
  }
  throw refuse(`it is larger than ${formatBytes(limitBytes)}`, 'Check that this is the right file.');
}

/** Gives `undefined` while a pipe has a writer and no data. */
function readReady(descriptor: number, chunk: Buffer): number | undefined {
  try {
    return readSync(descriptor, chunk);
  } catch (error) {
    if (systemCode(error) === 'EAGAIN') return undefined;
    throw error;
  }
}
