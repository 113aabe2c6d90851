import type { Options } from '../index.ts';
import type { Terminal } from './terminal.ts';

/** What every command gets. A command gives back its exit code. */
export interface Session {
  terminal: Terminal;
  /** For the library. */
  options: Options;
}
