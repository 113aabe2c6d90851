import { createReadStream } from 'node:fs';
import type { Pack } from '../../model/spec.ts';
import { packPath } from '../../snapshot/index.ts';
import { BLOCK_BYTES, END_OF_ARCHIVE, tarHeader, tarPadding } from '../../snapshot/tar.ts';
import { bytesFromText } from '../../text/bytes.ts';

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
    yield tarPadding(pack.bytes);
  }
  const entries = Object.entries(jobFiles).map(([name, text]) => [`job/${name}`, bytesFromText(text)] as const);
  yield tarOf([...entries, ['complete', Buffer.alloc(0)]]);
}

/** The length of a payload that holds only these packs. */
export function packsPayloadBytes(packs: Pack[]): number {
  return packs.reduce((sum, { bytes }) => sum + BLOCK_BYTES + bytes + tarPadding(bytes).length, 3 * BLOCK_BYTES);
}

export function tarOf(files: (readonly [string, Buffer])[]): Buffer {
  const entries = files.flatMap(([path, content]) => [
    header(path, content.length),
    content,
    tarPadding(content.length),
  ]);
  return Buffer.concat([...entries, END_OF_ARCHIVE]);
}

/** Private, as a job's files hold its variables. Dated a little back, as tar complains of a time in the future. */
function header(path: string, size: number): Buffer {
  const mode = path.startsWith('job/bin/') ? 0o700 : 0o600;
  return tarHeader({ path, size, mode, mtimeSeconds: Math.floor(Date.now() / 1000) - 3600 });
}
