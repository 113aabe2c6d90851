import { createReadStream } from 'node:fs';
import { Header } from 'tar/header';
import type { Pack } from '../../model/spec.ts';
import { packPath } from '../../snapshot/index.ts';
import { bytesFromText } from '../../text/bytes.ts';

const BLOCK = 512;
const READ_BYTES = 256 * 1024;

/** What `receive.sh` takes: a tar of packs, the files of a job's folder, and a last entry that shows it is whole. */
export async function* payload(
  home: string,
  packs: Pack[],
  jobFiles: Record<string, string>,
  onSent: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  let sent = 0;
  for (const pack of packs) {
    yield header(`packs/${pack.name}`, pack.bytes);
    for await (const chunk of createReadStream(packPath(home, pack), { highWaterMark: READ_BYTES })) {
      yield chunk;
      sent += chunk.length;
      onSent(sent);
    }
    yield padding(pack.bytes);
  }
  const entries = Object.entries(jobFiles).map(([name, text]) => entry(`job/${name}`, bytesFromText(text)));
  yield Buffer.concat([...entries, entry('complete', Buffer.alloc(0)), Buffer.alloc(2 * BLOCK)]);
}

/** The length of a payload that holds only these packs. */
export function packsPayloadBytes(packs: Pack[]): number {
  return packs.reduce((sum, { bytes }) => sum + BLOCK + Math.ceil(bytes / BLOCK) * BLOCK, 3 * BLOCK);
}

export function tarOf(files: (readonly [string, Buffer])[]): Buffer {
  return Buffer.concat([...files.map(([path, content]) => entry(path, content)), Buffer.alloc(2 * BLOCK)]);
}

function entry(path: string, content: Buffer): Buffer {
  return Buffer.concat([header(path, content.length), content, padding(content.length)]);
}

/** Private, as a job's files hold its variables. Dated a little back, as tar complains of a time in the future. */
function header(path: string, size: number): Buffer {
  const block = Buffer.alloc(BLOCK);
  new Header({
    path,
    size,
    mode: path.startsWith('job/bin/') ? 0o700 : 0o600,
    type: 'File',
    mtime: new Date(Date.now() - 3_600_000),
  }).encode(block);
  return block;
}

function padding(size: number): Buffer {
  return Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK);
}
