import { PassThrough } from 'node:stream';
import { isKind, messageOf } from '../../../../errors.ts';
import type { Shell } from '../../../../transport/shell.ts';
import { Unconfirmed } from '../../../backend.ts';

const HEARTBEAT_MS = 5000;

type Waiter = { resolve(words: string[]): void; reject(error: unknown): void };

/** One script on the login node that calls sbatch for each number that it is sent, side by side. */
export class SbatchChannel {
  isOpen = true;
  private readonly lines = new PassThrough();
  private readonly stop = new AbortController();
  private readonly waiting = new Map<number, Waiter>();

  constructor(shell: Promise<Shell>, script: string) {
    const heartbeat = setInterval(() => this.lines.write('\n'), HEARTBEAT_MS).unref();
    this.read(shell, script)
      .then(
        () => new Unconfirmed('The channel has closed.'),
        (error) => (isKind(error, 'unreachable') ? new Unconfirmed(messageOf(error)) : error),
      )
      .then((error) => {
        this.isOpen = false;
        clearInterval(heartbeat);
        for (const { reject } of this.waiting.values()) reject(error);
      });
  }

  /** Gives the words of the script's answer: the status, the job id, and what sbatch said. */
  send(index: number, signal: AbortSignal): Promise<string[]> {
    return new Promise<string[]>((resolve, reject) => {
      this.waiting.set(index, { resolve, reject });
      signal.addEventListener('abort', () => reject(new Unconfirmed('sbatch has not answered in time.')), {
        once: true,
      });
      this.lines.write(`${index}\n`);
    }).finally(() => this.waiting.delete(index));
  }

  close(): void {
    this.isOpen = false;
    this.stop.abort();
  }

  private async read(shell: Promise<Shell>, script: string): Promise<void> {
    // A call that is refused a channel is made again, and its first reader must not take the stream with it.
    const input = () => this.lines.iterator({ destroyOnReturn: false });
    for await (const part of (await shell).stream({ script, input, signal: this.stop.signal })) {
      const [name, index, ...words] = 'mark' in part ? part.mark : [];
      if (name === 'answer') this.waiting.get(Number(index))?.resolve(words);
    }
  }
}
