import { Writable } from 'node:stream';
import { SortieError } from '../../errors.ts';
import { FrameReader, newToken } from '../../transport/frames.ts';
import type { Attachment, Shell } from '../../transport/shell.ts';

/** So that the node does not close the connection, which can drop the last output, before the marks have been read. */
const LINGER_SECONDS = 5;

/**
 * Runs a script in a pod, and gives its exit code. The API calls an exec a success if the node's word on it is lost,
 * as it can be after a brief command. So the code follows the script's output, as a mark on each stream.
 */
export async function attachInPod(
  cluster: string,
  shell: Shell,
  script: string,
  attachment: Attachment,
): Promise<number> {
  if (attachment.terminal) return shell.attach(script, attachment);
  const token = newToken();
  const codes: number[] = [];
  const told = new AbortController();
  const withoutMark = (to: Writable): Writable => {
    const reader = new FrameReader(token);
    return new Writable({
      write(chunk: Buffer, _, done) {
        const parts = reader.read(chunk);
        to.write(Buffer.concat(parts.flatMap((part) => ('data' in part ? part.data : []))), () => {
          for (const part of parts) if ('mark' in part && codes.push(Number(part.mark[0])) === 2) told.abort();
          done();
        });
      },
    });
  };
  const mark = `printf '\\036%s%s\\n' ${token} "$code"`;
  // The shell's own stderr would say "Killed".
  const marked = `exec 3>&2 2>/dev/null; (exec 2>&3 3>&-; ${script}\n); code=$?; ${mark}; ${mark} >&3; sleep ${LINGER_SECONDS}; exit "$code"`;
  const signal = AbortSignal.any([told.signal, ...(attachment.signal ? [attachment.signal] : [])]);
  const streams = { stdout: withoutMark(attachment.stdout), stderr: withoutMark(attachment.stderr) };
  const reported = await shell.attach(marked, { ...attachment, ...streams, signal }).catch((error) => {
    if (!told.signal.aborted) throw error;
  });
  await Promise.all(Object.values(streams).map((stream) => new Promise((resolve) => stream.end(resolve))));
  const code = codes[0] ?? (reported || undefined);
  if (code !== undefined) return code;
  throw new SortieError('unreachable', `Lost ${cluster} before the command's end was known.`);
}
