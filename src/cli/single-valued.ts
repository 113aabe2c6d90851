import type { Command } from 'commander';
import { usageError } from '../errors.ts';
import { repeatable } from './options.ts';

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
        option.long === '--on' && command.name() === 'run' ? 'For a race, write --on A,B.' : 'Give one of the two.',
      );
    });
  }
  for (const subcommand of command.commands) refuseRepeats(subcommand);
}
