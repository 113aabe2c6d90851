import { type Command, Option } from 'commander';
import { type JobFlag, jobFlags } from '../index.ts';
import type { Session } from './session.ts';

/** Runs a command's work, which gives the exit code. */
export type Perform = (work: (session: Session) => Promise<number>) => Promise<void>;

export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Adds flags of the key table: those that `helpOf` gives a help for. */
export function withJobFlags(command: Command, helpOf: (flag: JobFlag) => string | false | undefined): Command {
  for (const flag of jobFlags()) {
    const { name, short, value, negation, isRepeatable } = flag;
    const help = helpOf(flag);
    if (!help) continue;
    const option = new Option(`${short ? `-${short}, ` : ''}--${name}${value ? ` <${value}>` : ''}`, help);
    command.addOption(isRepeatable ? option.argParser(repeatable) : option);
    // A negation's help goes only with the flag's own.
    if (negation && help === flag.help) command.option(`--no-${name}`, negation);
  }
  return command;
}
