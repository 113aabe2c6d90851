import { EventEmitter } from 'node:events';
import type { RequestOptions } from 'node:https';
import { PassThrough, Readable, Writable } from 'node:stream';
import WebSocket from 'ws';
import { interrupted } from '../../system/time.ts';
import { type CarrierProcess, exchange } from '../exchange.ts';
import { LOGIN_LINE, type Part } from '../frames.ts';
import type { Call, Shell } from '../shell.ts';
import type { KubeApi } from './api.ts';
import { errorOf } from './api-error.ts';
import { ANSWER_PATIENCE_MS, unreachable } from './http.ts';

const PROTOCOLS = ['v5.channel.k8s.io', 'v4.channel.k8s.io'];
const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3 };

/** Runs scripts in a pod's container, through the API's exec. */
export class PodShell implements Shell {
  /** A container has no login files to read. */
  readonly isRemote = false;
  private readonly api: KubeApi;
  private readonly podPath: string;
  private readonly container: string;

  constructor(api: KubeApi, podPath: string, container: string) {
    this.api = api;
    this.podPath = podPath;
    this.container = container;
  }

  async *stream(call: Call): AsyncGenerator<Part, void> {
    // Servers before Kubernetes 1.30 cannot pass on the end of stdin, so the script is told its length.
    const script = `head -c ${await inputBytesOf(call)} | {\n${call.script}\n}`;
    const query = {
      container: this.container,
      command: ['sh', '-c', LOGIN_LINE],
      stdin: true,
      stdout: true,
      stderr: true,
    };
    const process = await this.api.authenticated(
      `${this.podPath}/exec`,
      { query, signal: call.signal },
      (url, options) => this.connect(url, options, call.signal),
    );
    try {
      yield* exchange(this.api.cluster, () => process, { ...call, script });
    } finally {
      process.kill();
    }
  }

  isCrowded(): boolean {
    return false;
  }

  private connect(url: URL, options: RequestOptions, signal: AbortSignal | undefined): Promise<ExecProcess> {
    const { cluster } = this.api;
    const socket = new WebSocket(url, PROTOCOLS, {
      ...options,
      handshakeTimeout: ANSWER_PATIENCE_MS,
      perMessageDeflate: false,
    });
    const process = new ExecProcess(socket);
    const abort = (): void => socket.terminate();
    signal?.addEventListener('abort', abort);
    return new Promise<ExecProcess>((resolve, reject) => {
      socket.on('open', () => resolve(process));
      socket.on('error', (error) => reject(signal?.aborted ? interrupted() : unreachable(cluster, error)));
      socket.on('unexpected-response', (_, response) => {
        errorOf(cluster, url, response).then(reject, reject).finally(abort);
      });
    }).finally(() => signal?.removeEventListener('abort', abort));
  }
}

async function inputBytesOf({ input, inputBytes }: Call): Promise<number> {
  if (inputBytes !== undefined) return inputBytes;
  let bytes = 0;
  for await (const chunk of input?.() ?? []) bytes += chunk.length;
  return bytes;
}

/** An exec's channels as a process's streams, with back pressure both ways. */
class ExecProcess extends EventEmitter implements CarrierProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr = new PassThrough();
  private readonly socket: WebSocket;

  constructor(socket: WebSocket) {
    super();
    this.socket = socket;
    this.stdin = new Writable({
      write: (chunk: Buffer, _, done) => socket.send(Buffer.concat([Buffer.of(CHANNEL.stdin), chunk]), done),
    });
    this.stdout = new Readable({ highWaterMark: 256 * 1024, read: () => socket.resume() });
    socket.on('message', (message: Buffer) => this.receive(message[0], message.subarray(1)));
    socket.on('close', () => {
      this.stdout.push(null);
      // After stderr has been read.
      setImmediate(() => this.emit('close'));
    });
  }

  kill(): void {
    this.socket.terminate();
  }

  private receive(channel: number | undefined, data: Buffer): void {
    if (!data.length || this.stdout.destroyed) return;
    if (channel === CHANNEL.stdout && !this.stdout.push(data)) this.socket.pause();
    if (channel === CHANNEL.stderr) this.stderr.write(data);
    if (channel === CHANNEL.status)
      this.stderr.write(`\n${/"message":"((?:[^"\\]|\\.)*)"/.exec(data.toString())?.[1] ?? ''}`);
  }
}
