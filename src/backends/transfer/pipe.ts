import { SortieError } from '../../errors.ts';
import type { Part } from '../../transport/frames.ts';
import { type Call, type Section, sectionsOf } from '../../transport/shell.ts';
import type { End } from './reading.ts';

export interface Piping {
  source: End;
  target: End;
  /** Prints the content, and then its marks. */
  send: Call;
  /** Needs `inputBytes`, as a pod's shell would otherwise read the source twice. */
  receive: Call & { inputBytes: number };
  /** Makes the target's input. */
  frame(content: Pick<Content, 'take' | 'skipToNext'>): AsyncGenerator<Buffer>;
}

/** What `frame` throws to call off the target's script. */
export class Short extends Error {}

/** Joins a script at the source to one at the target, at the pace of the slower, and gives both replies. */
export async function pipe({ source, target, send, receive, frame }: Piping): Promise<[Section[], Section[]]> {
  let content: Content | undefined;
  const input = (): AsyncGenerator<Buffer> => {
    content?.close();
    content = new Content(source, send);
    return frame(content);
  };
  try {
    const received: Part[] = [];
    try {
      for await (const part of target.shell.stream({ ...receive, input })) {
        if ('mark' in part && part.mark[0] === 'failed') throw cannotStore(target, part.mark.slice(1).join(' '));
        received.push(part);
      }
    } catch (error) {
      if (!(error instanceof Short)) throw error;
    }
    return [(await content?.rest()) ?? [], sectionsOf(received)];
  } finally {
    content?.close();
  }
}

function cannotStore({ name, path }: End, why: string): SortieError {
  return new SortieError('cluster', `${name}: cannot write to ${path}: ${why}`, 'Check its space and its permissions.');
}

/** A reply that is read in steps. It outlasts the target's input, as its marks come after the last byte of that. */
class Content {
  private readonly stop = new AbortController();
  private readonly parts: AsyncGenerator<Part, void>;
  private held: Part | undefined;

  constructor({ shell }: End, call: Call) {
    const signal = AbortSignal.any([this.stop.signal, ...(call.signal ? [call.signal] : [])]);
    this.parts = shell.stream({ ...call, signal });
  }

  /** Yields so many bytes, or fewer if a mark comes first. */
  async *take(bytes: number): AsyncGenerator<Buffer> {
    for (let left = bytes; left > 0; ) {
      this.held ??= (await this.parts.next()).value ?? undefined;
      if (!this.held || 'mark' in this.held) return;
      const { data } = this.held;
      this.held = data.length > left ? { data: data.subarray(left) } : undefined;
      yield data.length > left ? data.subarray(0, left) : data;
      left -= data.length;
    }
  }

  /** Drops what is left before the mark `next`, and that mark. */
  async skipToNext(): Promise<void> {
    for await (const _ of this.take(Number.POSITIVE_INFINITY));
    if (this.held && 'mark' in this.held && this.held.mark[0] === 'next') this.held = undefined;
  }

  /** The marks and their texts. Content that nobody took is dropped. */
  async rest(): Promise<Section[]> {
    const parts = this.held && 'mark' in this.held ? [this.held as Part] : [];
    for await (const part of this.parts) if (parts.length || 'mark' in part) parts.push(part);
    return sectionsOf(parts);
  }

  close(): void {
    this.stop.abort();
    this.parts.return().catch(() => {});
  }
}
