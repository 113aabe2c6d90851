import type { Options } from '../index.ts';
import type { Terminal } from './terminal.ts';

/** What every command gets. */
export interface Session {
  terminal: Terminal;
  /** For the library. */
  options: Options;
}

/** A command gives back its exit code, unless that can only be 0. */
export type Work = (session: Session) => Promise<number> | Promise<void>;

/** With no terminal there is no hook, and so whatever needs confirming is refused. */
export function confirming({ terminal, options }: Session, yes: boolean | undefined, question = 'Submit it?'): Options {
  const ask = (summary: string): Promise<boolean> => {
    terminal.say(summary);
    return terminal.askYesOrNo(question, options.signal);
  };
  return { ...options, confirm: yes ? () => true : terminal.canPrompt ? ask : undefined };
}
