import { type Command, Option } from 'commander';
import { usageError } from '../errors.ts';
import { type JobFlag, jobFlags } from '../index.ts';
import type { Work } from './session.ts';

export type Perform = (work: Work) => Promise<void>;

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

/** commander keeps the last value of a flag that is typed twice. This refuses two that differ, in every subcommand. */
export function refuseRepeats(command: Command): void {
  const typed = new Map<string, string>();
  for (const option of command.options.filter(({ parseArg }) => parseArg !== repeatable)) {
    command.on(`option:${option.name()}`, (value: string | undefined) => {
      const words = value === undefined ? `${option.long}` : `${option.long} ${value}`;
      const earlier = typed.get(option.attributeName()) ?? words;
      typed.set(option.attributeName(), words);
      if (earlier === words) return;
      throw usageError(
        `${earlier} and ${words} cannot both hold.`,
        option.long === '--on' && ['run', 'rerun', 'resume'].includes(command.name())
          ? 'For a race, write --on A,B.'
          : 'Give one of the two.',
      );
    });
  }
  for (const subcommand of command.commands) refuseRepeats(subcommand);
}
