import type { Options } from '../index.ts';
import type { Session } from './session.ts';

/** With no terminal there is no hook, and so whatever needs confirming is refused. */
export function confirming({ terminal, options }: Session, yes: boolean | undefined, question = 'Submit it?'): Options {
  const ask = (summary: string): Promise<boolean> => {
    terminal.say(summary);
    return terminal.askYesOrNo(question, options.signal);
  };
  return { ...options, confirm: yes ? () => true : terminal.canPrompt ? ask : undefined };
}
