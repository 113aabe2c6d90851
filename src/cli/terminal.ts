import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { isatty } from 'node:tty';
import { createColors } from 'picocolors';
import { SortieError } from '../errors.ts';
import type { Progress } from '../model/progress.ts';
import { jsonOf } from '../text/as-written.ts';
import { formatBytes } from '../text/format.ts';
import { type Colors, printable } from '../text/layout.ts';

const STEP_LABELS = { pack: 'Packing', upload: 'Uploading', download: 'Downloading', transfer: 'Transferring' };
/** A step that ends sooner shows no bar. */
const FIRST_DRAW_MS = 200;
const REDRAW_MS = 80;
const BAR_WIDTH = 24;

/** The one owner of stdout and stderr. stdout carries the log or the data asked for; the rest goes to stderr. */
export class Terminal {
  /** Colours for stdout, and for stderr. */
  readonly out = colorsFor(process.stdout);
  readonly err = colorsFor(process.stderr);
  readonly canPrompt = isatty(0) && isatty(2);
  private bar: { step: string; since: number; drawnAt: number } | undefined;
  private liveLines: { stream: NodeJS.WriteStream; count: number } | undefined;
  private logEndsMidLine = false;
  private jsonLog: StringDecoder | undefined;

  constructor(readonly json: boolean) {}

  /** Prints a command's result: the value under `--json`, else its text. */
  result(value: unknown, text = (): string => ''): void {
    this.clearBar();
    if (this.jsonLog)
      process.stdout.write(`${JSON.stringify(this.jsonLog.end()).slice(1)},${jsonOf(value).slice(1)}\n`);
    else process.stdout.write(this.json ? `${jsonOf(value, 2)}\n` : text());
  }

  /** Text for stdout. Under `--json` that holds one JSON value, so the text goes to stderr. */
  print(text: string): void {
    this.clearBar();
    (this.json ? process.stderr : process.stdout).write(text);
  }

  /** Streams the `log` field of a JSON object, since a log can be larger than memory. `result` adds the other fields. */
  async logAsJson(chunk: Buffer): Promise<void> {
    const opening = this.jsonLog ? '' : '{"log":"';
    this.jsonLog ??= new StringDecoder();
    if (!process.stdout.write(opening + JSON.stringify(this.jsonLog.write(chunk)).slice(1, -1)))
      await once(process.stdout, 'drain');
  }

  /** Under `--json` stdout holds one JSON value, so the log goes to stderr. */
  async log(chunk: Buffer): Promise<void> {
    const stream = this.json ? process.stderr : process.stdout;
    this.clearBar();
    this.logEndsMidLine = Boolean(stream.isTTY || this.json) && chunk.at(-1) !== 0x0a;
    if (!stream.write(chunk)) await once(stream, 'drain');
  }

  /** The streams for a command inside a job. It gets a terminal if the user is at one. */
  lend(): { stdin: Readable; stdout: Writable; stderr: Writable; terminal: boolean } {
    this.clearBar();
    const terminal = this.canPrompt && isatty(1) && !this.json;
    return {
      stdin: process.stdin,
      stdout: this.json ? process.stderr : process.stdout,
      stderr: process.stderr,
      terminal,
    };
  }

  say(text: string, paint: (text: string) => string = String): void {
    this.clearBar();
    process.stderr.write(`${this.logEndsMidLine ? '\n' : ''}${paint(printable(text))}\n`);
    this.logEndsMidLine = false;
  }

  /** The end of the input is a no. */
  async askYesOrNo(question: string, signal?: AbortSignal): Promise<boolean> {
    const answer = await this.answerTo(question, signal);
    if (signal?.aborted) throw new SortieError('interrupted', 'Interrupted. Nothing was submitted.');
    return answer ?? false;
  }

  /** Only a plain yes is one. With no answer it gives `undefined`. */
  async answerTo(question: string, signal?: AbortSignal): Promise<boolean | undefined> {
    this.clearBar();
    process.stderr.write(`${question} [y/N] `);
    // The terminal itself edits the line, and so Ctrl-C stays a signal.
    const lines = createInterface({ input: process.stdin, terminal: false, signal });
    const { done, value } = await lines[Symbol.asyncIterator]().next();
    lines.close();
    if (done) process.stderr.write('\n');
    return done ? undefined : /^y(es)?$/i.test(value.trim());
  }

  progress({ step, bytes, total }: Progress): void {
    if (!this.canRedraw('stderr')) return;
    const now = Date.now();
    if (this.bar?.step !== step || (total !== undefined && bytes >= total)) this.clearBar();
    if (total !== undefined && bytes >= total) return;
    this.bar ??= { step, since: now, drawnAt: 0 };
    if (now - this.bar.since < FIRST_DRAW_MS || now - this.bar.drawnAt < REDRAW_MS) return;
    this.bar.drawnAt = now;
    const filled = total ? Math.round((bytes / total) * BAR_WIDTH) : 0;
    const gauge = total
      ? `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '-')}] ${formatBytes(bytes)} of ${formatBytes(total)}`
      : formatBytes(bytes);
    const line = `${STEP_LABELS[step]} ${gauge}`.slice(0, (process.stderr.columns || 80) - 1);
    process.stderr.write(`${this.logEndsMidLine ? '\n' : ''}\r${line}\x1b[K`);
    this.logEndsMidLine = false;
  }

  /** Whether a stream is a screen that can be drawn on again. */
  canRedraw(which: 'stdout' | 'stderr'): boolean {
    return Boolean(process[which].isTTY) && process.env.TERM !== 'dumb';
  }

  /** Shows lines in place of the last ones so shown, cut to the screen. Any other output takes them away. */
  live(which: 'stdout' | 'stderr', text: string): void {
    const stream = process[which];
    const all = text.trimEnd().split('\n');
    const room = (stream.rows || 24) - 1;
    const lines = all.length > room ? [...all.slice(0, room - 1), `... and ${all.length - room + 1} more`] : all;
    this.clearBar();
    // With wrapping off, each line takes one row, whatever its length.
    stream.write(`${this.logEndsMidLine ? '\n' : ''}\x1b[?7l${lines.join('\n')}\n\x1b[?7h`);
    this.logEndsMidLine = false;
    this.liveLines = { stream, count: lines.length };
  }

  /** Leaves the live lines on the screen. */
  keepLive(): void {
    this.liveLines = undefined;
  }

  private clearBar(): void {
    this.liveLines?.stream.write(`\x1b[${this.liveLines.count}A\r\x1b[J`);
    this.liveLines = undefined;
    if (this.bar?.drawnAt) process.stderr.write('\r\x1b[K');
    this.bar = undefined;
  }
}

function colorsFor(stream: NodeJS.WriteStream): Colors {
  return createColors(Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb');
}
