import type { Readable, Writable } from 'node:stream';
import { textFromBytes } from '../text/bytes.ts';
import type { Part } from './frames.ts';

/** Runs POSIX shell scripts on one machine. */
export interface Shell {
  /** Whether scripts run on another machine, in a session that has not read the user's login files. */
  readonly isRemote: boolean;
  /**
   * Yields the script's output as it comes. Throws a `cluster` error with the script's stderr if it exits non-zero,
   * and an `unreachable` one if the reply is cut short: the script may then have done any part of its work.
   */
  stream(call: Call): AsyncGenerator<Part, void>;
  /** Joins a script to the caller's streams, with no deadline, and gives its exit code. */
  attach(script: string, attachment: Attachment): Promise<number>;
  /** Whether callers have lately been refused a channel, so that long streams should give theirs back. */
  isCrowded(): boolean;
  /** Gets ready for a script that is about to come, unless `signal` calls it off. */
  openAhead?(signal: AbortSignal): Promise<void>;
  /** Whether a script can run with no new login. Left out where there is no logging in. */
  isConnected?(): Promise<boolean>;
}

export interface Call {
  /** It may call `mark WORD...` to put a mark in its output. */
  script: string;
  /** Makes the script's stdin. It is called again if the call has to be sent again. */
  input?: () => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  /** The length of `input`. A shell that needs it would otherwise read the input twice. */
  inputBytes?: number;
  /** How long nothing may move in either direction before the machine counts as unreachable. */
  patienceMs?: number;
  signal?: AbortSignal;
}

/** The streams that a script is joined to. */
export interface Attachment {
  stdin: Readable;
  stdout: Writable;
  stderr: Writable;
  /** Give the script a terminal. The streams must then be this process's own terminal. */
  terminal?: boolean;
  signal?: AbortSignal;
}

/** A mark, and the output from there to the next one. */
export interface Section {
  name: string;
  words: string[];
  text: string;
}

/** Runs a script whose reply is small, and gathers that reply. */
export async function ask(shell: Shell, call: Call): Promise<Section[]> {
  const parts: Part[] = [];
  for await (const part of shell.stream(call)) parts.push(part);
  return sectionsOf(parts);
}

export function sectionsOf(parts: Part[]): Section[] {
  const sections: { mark: string[]; chunks: Buffer[] }[] = [];
  for (const part of parts) {
    if ('mark' in part) sections.push({ mark: part.mark, chunks: [] });
    else sections.at(-1)?.chunks.push(part.data);
  }
  return sections.map(({ mark: [name = '', ...words], chunks }) => ({
    name,
    words,
    text: textFromBytes(Buffer.concat(chunks)),
  }));
}

export function sectionNamed(sections: Section[], name: string): Section | undefined {
  return sections.find((section) => section.name === name);
}

/** A shell file without its comment lines and indentation, as it is sent with each call. */
export function compact(source: string): string {
  return source.replace(/^ *(#.*)?\n|^ +/gm, '');
}
