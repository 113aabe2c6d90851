import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { SortieError } from '../errors.ts';
import { interrupted, throwIfInterrupted } from '../system/time.ts';
import { encodeScript, FrameReader, newToken, type Part } from './frames.ts';
import type { Call } from './shell.ts';

const DEFAULT_PATIENCE_MS = 30_000;
/** Enough for a busy login node to read the user's rc files. */
const START_PATIENCE_MS = 20_000;
const KEPT_STDERR_CHARACTERS = 4000;

/** A child process, or something that acts as one. */
export interface CarrierProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  on(event: 'close', listener: (code: number | null, killedBy?: NodeJS.Signals | null) => void): unknown;
  on(event: 'error', listener: (error: Error) => void): unknown;
  kill(signal: 'SIGKILL'): unknown;
}

/** The carrier ended, or fell silent, before the reply was whole. */
export class CutShort extends SortieError {
  constructor(
    message: string,
    /** Whether the script is known to have started. */
    readonly begun: boolean,
    /** What the carrier and the login shell printed. */
    readonly stderr: string,
  ) {
    super('unreachable', message);
  }
}

/** Sends one script to a process that runs `LOGIN_LINE` (the carrier), and reads its framed reply. */
export async function* exchange(machine: string, start: () => CarrierProcess, call: Call): AsyncGenerator<Part, void> {
  throwIfInterrupted(call.signal);
  const token = newToken();
  const carrier = new Carrier(machine, start(), call);
  const reader = new FrameReader(token);
  const complaints: Buffer[] = [];
  let status: string | undefined;
  try {
    carrier.send(encodeScript(call.script, token));
    for (;;) {
      for (const part of reader.read(await carrier.receive())) {
        const name = 'mark' in part ? part.mark[0] : undefined;
        if (!carrier.begun) carrier.begun = name === 'begin';
        else if (name === 'done') return checkStatus(machine, status, Buffer.concat(complaints).toString());
        else if ('mark' in part && name === 'end') status = part.mark[1];
        else if ('data' in part && status !== undefined) complaints.push(part.data);
        else yield part;
      }
    }
  } finally {
    carrier.close();
  }
}

function checkStatus(machine: string, status: string | undefined, complaints: string): void {
  if (status === '0') return;
  // A script gives its advice on a last line that starts with "fix: ".
  const [cause = '', fix] = complaints.trim().slice(-KEPT_STDERR_CHARACTERS).split('\nfix: ');
  throw new SortieError('cluster', `${machine}: ${cause || `a script ended with status ${status}`}`, fix);
}

class Carrier {
  begun = false;
  private readonly chunks: AsyncIterator<Buffer>;
  private readonly closed: Promise<unknown>;
  private stderr = '';
  private silence: NodeJS.Timeout | undefined;
  private failure: unknown;

  constructor(
    private readonly machine: string,
    private readonly child: CarrierProcess,
    private readonly call: Call,
  ) {
    this.chunks = child.stdout[Symbol.asyncIterator]();
    this.closed = new Promise((resolve) => child.on('close', resolve));
    child.on('error', (error) => this.fail(this.cutShort(error.message)));
    child.stderr.on('data', (chunk: Buffer) => {
      this.stderr = (this.stderr + chunk).slice(-KEPT_STDERR_CHARACTERS);
    });
    call.signal?.addEventListener('abort', this.onAbort);
  }

  send(script: string): void {
    // A script that fails stops reading. Its reply says why, so a broken pipe is not the news.
    pipeline(this.input(script), this.child.stdin).catch(() => {});
  }

  /** The silence is timed only here, so that a slow consumer does not look like a dead link. */
  async receive(): Promise<Buffer> {
    const patienceMs = this.begun ? (this.call.patienceMs ?? DEFAULT_PATIENCE_MS) : START_PATIENCE_MS;
    this.silence = setTimeout(() => this.fail(this.cutShort(`no answer for ${patienceMs / 1000} s`)), patienceMs);
    try {
      const next = await this.chunks.next().catch(() => undefined);
      if (next && !next.done && !this.failure) return next.value;
      if (!this.failure) await this.closed;
      throw this.failure ?? this.cutShort(this.stderr.trim().split(/\r?\n/).at(-1) || 'the connection closed');
    } finally {
      clearTimeout(this.silence);
      this.silence = undefined;
    }
  }

  close(): void {
    this.call.signal?.removeEventListener('abort', this.onAbort);
    for (const stream of [this.child.stdin, this.child.stdout, this.child.stderr]) stream.destroy();
    this.child.kill('SIGKILL');
  }

  private async *input(script: string): AsyncGenerator<Uint8Array> {
    yield Buffer.from(script);
    let reading = true;
    try {
      for await (const chunk of this.call.input?.() ?? []) {
        reading = false;
        yield chunk;
        reading = true;
        this.silence?.refresh();
      }
    } catch (error) {
      if (reading) this.fail(error);
    }
  }

  private readonly onAbort = (): void => this.fail(interrupted());

  private fail(error: unknown): void {
    this.failure ??= error;
    this.close();
  }

  private cutShort(cause: string): CutShort {
    return new CutShort(`Lost ${this.machine}: ${cause}`, this.begun, this.stderr);
  }
}
