import type { Command } from 'commander';
import { parseFlags, toolCommand } from '../flags.ts';
import type { Invocation } from '../front-end.ts';
import { type Loudness, Project } from './project.ts';

/** A subcommand, with the flags that all of them take. */
export function subcommand(name: string, summary: string): Command {
  return toolCommand(`cluv ${name}`, summary)
    .option('-v, --verbose', 'list the files that are copied')
    .option('-q, --quiet', 'report only warnings and errors');
}

/** A subcommand that syncs. */
export function syncingSubcommand(name: string, summary: string): Command {
  return subcommand(name, summary)
    .option('--sync-datasets', 'copy data_source to the clusters', true)
    .option('--no-sync-datasets', 'leave the datasets as they are');
}

/** Parses `args` before it reads the project, so that `--help` works anywhere. */
export function open<Flags>(
  invocation: Invocation,
  command: Command,
  args = invocation.args,
): { project: Project; flags: Flags; operands: string[] } {
  const { flags, operands } = parseFlags<Flags & Loudness>(command, args);
  return { project: new Project(invocation, flags), flags, operands };
}

/** cluv's own words end with the first that is not a flag. */
export function splitAfterOperand(args: string[]): [own: string[], rest: string[]] {
  const end = args.findIndex((word) => !word.startsWith('-')) + 1 || args.length;
  return [args.slice(0, end), args.slice(end)];
}
