import { closeSync, openSync, readSync } from 'node:fs';
import { textFromBytes } from '../job/bytes.ts';
import { messageOf, SortieError, systemCode, usageError } from '../job/errors.ts';
import { formatBytes } from '../job/format.ts';

const CHUNK_BYTES = 64 * 1024;

const PROBLEMS: Record<string, [cause: string, fix: string]> = {
  ENOENT: ['it does not exist', 'Check the path.'],
  ENOTDIR: ['it does not exist', 'Check the path.'],
  EISDIR: ['it is a folder', 'Put a file there, or name another path.'],
  EACCES: ['permission is denied', 'Make it readable with chmod u+r.'],
};

/** Reads a file as editors save it: the text has no byte order mark, and LF line ends. `kind` is for messages. */
export function readTextFile(path: string, kind: string, limitBytes: number): string {
  const unreadable = (cause: string, fix?: string) => usageError(`Cannot read the ${kind} ${path}: ${cause}.`, fix);
  try {
    const bytes = readPast(path, limitBytes);
    if (bytes.length > limitBytes) {
      throw unreadable(`it is larger than ${formatBytes(limitBytes)}`, 'Check that this is the right file.');
    }
    const text = decode(bytes).replace(/^\ufeff+/, '');
    if (text.includes('\0')) throw unreadable('it holds a NUL byte, so it is not text', 'Save it as UTF-8 text.');
    // Among LF line ends, a lone CR is data.
    return text.replace(text.includes('\n') ? /\r{1,2}\n/g : /\r/g, '\n');
  } catch (error) {
    if (error instanceof SortieError) throw error;
    const [cause, fix] = PROBLEMS[systemCode(error) ?? ''] ?? [messageOf(error), 'Check the path.'];
    throw unreadable(cause, fix);
  }
}

/** Stops just past the limit. It does not ask for the size, as a pipe such as `<(pass show env)` has none. */
function readPast(path: string, limitBytes: number): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const parts: Buffer[] = [];
    for (let total = 0; total <= limitBytes; ) {
      const length = readSync(descriptor, chunk);
      if (length === 0) break;
      parts.push(Buffer.from(chunk.subarray(0, length)));
      total += length;
    }
    return Buffer.concat(parts);
  } finally {
    closeSync(descriptor);
  }
}

/** UTF-16 shows by its byte order mark, or else by the zero half of its first, ASCII, character. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  if (bytes.length % 2 === 0) {
    if ((first === 0xff && second === 0xfe) || second === 0) return bytes.toString('utf16le');
    if ((first === 0xfe && second === 0xff) || first === 0) return bytes.swap16().toString('utf16le');
  }
  return textFromBytes(bytes);
}
