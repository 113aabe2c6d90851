import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { sleep } from '../../system/time.ts';
import { connectTcp } from '../local.ts';
import type { RunaiCommand } from './command.ts';

const START_PATIENCE_MS = 30_000;
const IDLE_MS = 30_000;

/** One `runai port-forward`, which is slow to start, and so serves every connection to its port until it has long had none. */
export class Tunnel {
  private running: Promise<{ port: number; stop(): void; failure(): Error | undefined }> | undefined;
  private connections = 0;
  private idle: NodeJS.Timeout | undefined;

  constructor(
    private readonly command: RunaiCommand,
    private readonly wordsFor: (localPort: number) => string[],
  ) {}

  async connect(): Promise<Socket> {
    clearTimeout(this.idle);
    this.running ??= this.start().catch((error) => {
      this.running = undefined;
      throw error;
    });
    const { port, stop, failure } = await this.running;
    for (const deadline = Date.now() + START_PATIENCE_MS; !failure() && Date.now() < deadline; await sleep(100)) {
      const socket = await connectTcp('localhost', port).catch(() => undefined);
      if (!socket) continue;
      this.connections++;
      // runai accepts a connection before it has tried the pod's port.
      socket.on('end', () => {
        if (socket.bytesRead === 0) socket.destroy(new Error('runai closed the connection'));
      });
      return socket.on('close', () => {
        if (--this.connections === 0) this.idle = setTimeout(stop, IDLE_MS).unref();
      });
    }
    stop();
    throw failure() ?? new Error('runai port-forward did not start');
  }

  private async start() {
    const port = await freePort();
    const child = this.command.start(this.wordsFor(port));
    const stop = (): void => void child.kill();
    let said = '';
    let failure: Error | undefined;
    child.stdout.resume();
    child.stderr.on('data', (chunk) => {
      said = (said + chunk).slice(-2000);
    });
    child
      .on('error', () => {})
      .on('close', () => {
        failure = this.command.failure(said);
        this.running = undefined;
        process.off('exit', stop);
      });
    // It must neither keep this process alive nor outlive it.
    for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as unknown as Socket[])]) handle.unref();
    process.on('exit', stop);
    return { port, stop, failure: () => failure };
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
