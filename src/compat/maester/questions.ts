import { createInterface, type Interface } from 'node:readline';
import { SortieError, usageError } from '../../errors.ts';
import type { Screen } from '../front-end.ts';

/** The original's prompts, on stdout. One reader serves them all, as a pipe may bring several answers at once. */
export class Questions {
  private input: { reader: Interface; lines: AsyncIterator<string>; echoes: boolean } | undefined;

  constructor(
    private readonly screen: Screen,
    private readonly allYes: boolean,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Only `y` or `Y` accepts. */
  async accepts(question: string): Promise<boolean> {
    if (this.allYes) return true;
    this.screen.print(`${question} (y/N): `);
    this.input ??= this.open();
    const { done, value } = await this.input.lines.next();
    if (done || !this.input.echoes) this.screen.print('\n');
    if (this.signal?.aborted) throw new SortieError('interrupted', 'Interrupted. Nothing was submitted.');
    if (done) throw usageError('maester: The input ended before an answer came.', 'Add --yes to skip the questions.');
    return value.trim().toLowerCase() === 'y';
  }

  close(): void {
    this.input?.reader.close();
  }

  private open() {
    const { stdin, terminal } = this.screen.lend();
    // The terminal itself edits the line, and so Ctrl-C stays a signal.
    const reader = createInterface({ input: stdin, terminal: false, signal: this.signal });
    return { reader, lines: reader[Symbol.asyncIterator](), echoes: terminal };
  }
}
