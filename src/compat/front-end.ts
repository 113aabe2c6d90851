import type { Readable, Writable } from 'node:stream';
import type { ConfigTables, GuardedFile, Job, Options, Surroundings } from '../index.ts';

/** Where a front end prints. Each tool has its own rules for what goes to stdout. */
export interface Screen {
  /** To stdout, as it is. */
  print(text: string): void;
  /** A line to stderr. */
  say(text: string): void;
  log(chunk: Buffer): Promise<void>;
  /** Asks on stderr. Only a plain yes is one, and with no answer it gives `undefined`. */
  answerTo(question: string, signal?: AbortSignal): Promise<boolean | undefined>;
  /** The streams for a remote command. */
  lend(): { stdin: Readable; stdout: Writable; stderr: Writable; terminal: boolean };
}

export interface Invocation {
  /** The words after the tool's name. */
  args: string[];
  screen: Screen;
  /** For the library. */
  options: Options & { cwd: string; env: NodeJS.ProcessEnv };
  /** An `onChange` that says why a job waits, as `sortie run` does. */
  announce(job: Job): void;
}

export interface Outcome {
  exitCode: number;
  /** What `sortie compat --json` prints. */
  value?: unknown;
}

/** Another tool's command line, translated into calls of the library. */
export type FrontEnd = (invocation: Invocation) => Promise<Outcome>;

/** Another tool's settings, as sortie's own. */
export interface Importer {
  /** The tool's settings files that belong to this folder. */
  find(folder: string, env: NodeJS.ProcessEnv): string[];
  /** Whether a file that the user named is this tool's. */
  recognises(file: string, env: NodeJS.ProcessEnv, project: string): boolean;
  /**
   * For a `sortie.toml` in `folder`. It may pass over a file that was found and not named, and then says so in
   * another's `leftOut`.
   */
  convert(files: string[], folder: string, env: NodeJS.ProcessEnv, areNamed: boolean): Converted[];
}

export interface Converted {
  file: string;
  config: ConfigTables;
  /** A sentence for each thing that is not carried over. */
  leftOut: string[];
}

export type Where = Surroundings & { env: NodeJS.ProcessEnv };

/** The guarded settings of a tool's file that belongs to `folder`, if there is one. */
export type FindGuards = (folder: string, where: Where) => GuardedFile[];
