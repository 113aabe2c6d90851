import { constants } from 'node:os';
import { Duplex, PassThrough, type Readable, Writable } from 'node:stream';
import { interrupted } from '../system/time.ts';
import { type CarrierProcess, CutShort } from './exchange.ts';
import { encodeAttachedScript, FrameReader, newToken } from './frames.ts';
import type { Attachment, Shell } from './shell.ts';

const START_PATIENCE_MS = 30_000;

/** Joins a script to streams through a carrier that runs `LOGIN_LINE`, and gives the carrier's exit code. */
export function attachThrough(
  machine: string,
  child: CarrierProcess,
  script: string,
  { stdin, stdout, stderr, signal }: Attachment,
): Promise<number> {
  const token = newToken();
  let begun = false;
  let noise = '';
  const stop = (): void => {
    child.kill('SIGKILL');
    // A shared ssh connection has these too, and would keep them open until the script ends.
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
  };
  const timer = setTimeout(stop, START_PATIENCE_MS);

  // What a banner or an rc file prints comes before the script's one mark on each stream.
  function relayAfterMark(from: Readable, to: Writable, onMark: () => void): void {
    const reader = new FrameReader(token);
    let before: Buffer = Buffer.alloc(0);
    from.on('data', function look(chunk: Buffer) {
      before = Buffer.concat([before, chunk]);
      if (from === child.stderr) noise = before.toString();
      if (!reader.read(chunk).some((part) => 'mark' in part)) return;
      from.off('data', look);
      to.write(before.subarray(before.indexOf('\n', before.indexOf(token)) + 1));
      from.pipe(to, { end: false });
      onMark();
    });
  }

  relayAfterMark(child.stderr, stderr, () => {});
  // Only now, so that no input is lost to a channel that is refused.
  relayAfterMark(child.stdout, stdout, () => {
    begun = true;
    clearTimeout(timer);
    stdin.pipe(child.stdin);
  });
  child.stdin.on('error', () => {}).write(encodeAttachedScript(script, token));
  signal?.addEventListener('abort', stop);
  return new Promise<number>((resolve, reject) => {
    const lost = (cause: string): CutShort => new CutShort(`Lost ${machine}: ${cause}`, begun, noise);
    child.on('error', (error: Error) => reject(lost(error.message)));
    child.on('close', (code, killedBy) => {
      if (signal?.aborted) reject(interrupted());
      else if (begun && code !== null) resolve(code);
      else if (begun && killedBy) resolve(128 + constants.signals[killedBy]);
      else reject(lost((!begun && noise.trim().split(/\r?\n/).at(-1)) || 'the connection closed'));
    });
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
    stdin.unpipe(child.stdin);
  });
}

/** Hides the line that a carrier adds to the command's stderr. A filter of whole lines would hold progress bars back. */
export function withoutNotice(attachment: Attachment, pattern: string): Attachment {
  if (attachment.terminal) return attachment;
  const notice = new RegExp(`${pattern}\n`);
  const stderr = new Writable({
    write(chunk: Buffer, _, done) {
      attachment.stderr.write(Buffer.from(chunk.toString('latin1').replace(notice, ''), 'latin1'), () => done());
    },
  });
  return { ...attachment, stderr };
}

/**
 * A script's stdin and stdout as one stream. It fails with what the script says on stderr.
 * A half close is not passed on, so the end of its stdin tells the script that the caller has gone.
 */
export function attachAsStream(shell: Shell, script: string): Duplex {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  const input = new Writable({ write: (chunk, _, done) => stdin.write(chunk, done) });
  const stream = Duplex.from({ writable: input, readable: stdout });
  const closed = new AbortController();
  stream.on('close', () => closed.abort());
  let said = '';
  const stderr = new Writable({
    write(chunk, _, done) {
      said = (said + chunk).slice(-1000);
      done();
    },
  });
  shell.attach(script, { stdin, stdout, stderr, signal: closed.signal }).then(
    (code) => (code === 0 ? stdout.end() : stream.destroy(new Error(said.trim().split('\n')[0] || `status ${code}`))),
    (error) => stream.destroy(error),
  );
  return stream;
}
