import { spawnSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { PassThrough, Readable, Writable } from 'node:stream';
import type { ReadStream, WriteStream } from 'node:tty';
import type WebSocket from 'ws';
import { SortieError } from '../../errors.ts';
import { attachThrough } from '../attach.ts';
import { type CarrierProcess, exchange } from '../exchange.ts';
import { evalLine, LOGIN_LINE, type Part } from '../frames.ts';
import type { Attachment, Call, Shell } from '../shell.ts';
import type { KubeApi } from './api.ts';
import { openChannels, sendOn } from './channels.ts';
import { fieldsIn } from './http.ts';

const PROTOCOLS = ['v5.channel.k8s.io', 'v4.channel.k8s.io'];
const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 };

/** Runs scripts in a pod's container, through the API's exec. */
export class PodShell implements Shell {
  /** A container has no login files to read. */
  readonly isRemote = false;

  constructor(
    private readonly api: KubeApi,
    private readonly podPath: string,
    private readonly container: string,
  ) {}

  async *stream(call: Call): AsyncGenerator<Part, void> {
    const counted = await withCountedInput(call);
    const process = await this.start(LOGIN_LINE, { passesEnd: false }, call.signal);
    try {
      yield* exchange(this.api.cluster, () => process, counted);
    } finally {
      process.kill();
    }
  }

  async attach(script: string, attachment: Attachment): Promise<number> {
    if (!attachment.terminal) {
      const process = await this.start(LOGIN_LINE, { passesEnd: true }, attachment.signal);
      return attachThrough(this.api.cluster, process, script, attachment);
    }
    const [keyboard, screen] = [attachment.stdin as ReadStream, attachment.stdout as WriteStream];
    const process = await this.start(evalLine(script), { tty: true }, attachment.signal);
    const resize = (): void => process.resize(screen.columns, screen.rows);
    resize();
    screen.on('resize', resize);
    keyboard.setRawMode(true).pipe(process.stdin.on('error', () => {}));
    // Node's raw mode still adds a CR to each LF, and the pod's terminal has done that. Leaving the mode undoes this.
    spawnSync('stty', ['-opost'], { stdio: [keyboard, 'ignore', 'ignore'] });
    process.stdout.pipe(screen, { end: false });
    try {
      const [code] = await once(process, 'close');
      if (code === null)
        throw new SortieError(
          'unreachable',
          `Lost the shell on ${this.api.cluster}. ${process.stderr.read() ?? ''}`.trim(),
        );
      return code;
    } finally {
      screen.off('resize', resize);
      keyboard.setRawMode(false).unpipe(process.stdin).pause();
    }
  }

  isCrowded(): boolean {
    return false;
  }

  private start(
    line: string,
    { tty = false, passesEnd = false },
    signal: AbortSignal | undefined,
  ): Promise<ExecProcess> {
    const query = {
      container: this.container,
      command: ['sh', '-c', line],
      stdin: true,
      stdout: true,
      stderr: !tty,
      tty,
    };
    const wrap = (socket: WebSocket): ExecProcess => new ExecProcess(socket, passesEnd);
    return openChannels(this.api, `${this.podPath}/exec`, query, PROTOCOLS, wrap, signal);
  }
}

/** Servers before Kubernetes 1.30 cannot pass on the end of stdin, so the script is told its length. */
export async function withCountedInput(call: Call): Promise<Call> {
  return { ...call, script: `head -c ${await inputBytesOf(call)} | {\n${call.script}\n}` };
}

async function inputBytesOf({ input, inputBytes }: Call): Promise<number> {
  if (inputBytes !== undefined) return inputBytes;
  let bytes = 0;
  for await (const chunk of input?.() ?? []) bytes += chunk.length;
  return bytes;
}

interface ExecStatus {
  status: string;
  message?: string;
  details?: { causes?: { reason: string; message: string }[] };
}

/** An exec's channels as a process's streams, with back pressure both ways. */
class ExecProcess extends EventEmitter implements CarrierProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr = new PassThrough();
  private readonly socket: WebSocket;
  private code: number | null = null;

  constructor(socket: WebSocket, passesEnd: boolean) {
    super();
    this.socket = socket;
    this.stdin = new Writable({
      write: (chunk: Buffer, _, done) => sendOn(socket, CHANNEL.stdin, chunk, done),
      final: (done) =>
        passesEnd && socket.protocol === PROTOCOLS[0]
          ? sendOn(socket, CHANNEL.close, Buffer.of(CHANNEL.stdin), done)
          : done(),
    });
    this.stdout = new Readable({ highWaterMark: 256 * 1024, read: () => socket.resume() });
    // As with a child process, `close` comes after all output has been read.
    this.stdout.on('close', () => setImmediate(() => this.emit('close', this.code)));
    socket.on('message', (message: Buffer) => this.receive(message[0], message.subarray(1)));
    socket.on('close', () => this.stdout.push(null));
  }

  kill(): void {
    this.socket.terminate();
  }

  resize(columns: number, rows: number): void {
    sendOn(this.socket, CHANNEL.resize, JSON.stringify({ Width: columns, Height: rows }), () => {});
  }

  private receive(channel: number | undefined, data: Buffer): void {
    if (!data.length || this.stdout.destroyed) return;
    if (channel === CHANNEL.stdout && !this.stdout.push(data)) this.socket.pause();
    if (channel === CHANNEL.stderr) this.stderr.write(data);
    if (channel !== CHANNEL.status) return;
    const { status, message = data.toString(), details } = fieldsIn<ExecStatus>(data.toString());
    const code = status === 'Success' ? '0' : details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
    if (code === undefined) this.stderr.write(`\n${message}\n`);
    else this.code = Number(code);
  }
}
