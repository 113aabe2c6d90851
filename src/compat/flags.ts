import { Command, CommanderError } from 'commander';
import { usageError } from '../errors.ts';

/** The start of a tool's command line, to which its flags are added. */
export function toolCommand(name: string, summary: string): Command {
  return new Command(name)
    .description(summary)
    .exitOverride()
    .configureOutput({ outputError: () => {} });
}

/**
 * Parses as Python's argparse does, where the start of a long flag will do. `refused` has the flags that sortie does
 * not cover, each with what to do in its place.
 */
export function parseFlags<Flags>(
  command: Command,
  args: string[],
  refused: Record<string, string> = {},
): { flags: Flags; operands: string[] } {
  try {
    command.parse(spelledOut(command, args, refused), { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError) || error.exitCode === 0) throw error;
    const [cause, suggestion] = error.message.replace(/^error: /, '').split('\n');
    throw usageError(`${command.name()}: ${cause}`, suggestion?.replace(/^\(|\)$/g, '') ?? 'See its --help.');
  }
  return { flags: command.opts() as Flags, operands: command.args };
}

function spelledOut(command: Command, args: string[], refused: Record<string, string>): string[] {
  const longFlags = ['--help', ...command.options.flatMap(({ long }) => long ?? [])];
  const words: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] as string;
    if (word === '--') return [...words, ...args.slice(at)];
    const [written = '', value] = word.split(/=(.*)/s);
    if (Object.hasOwn(refused, written))
      throw usageError(`${command.name()}: sortie does not cover ${written}.`, refused[written]);
    const isShortened = written.startsWith('--') && !longFlags.includes(written);
    const meant = isShortened ? longFlags.filter((flag) => flag.startsWith(written)) : [];
    if (meant.length > 1)
      throw usageError(`${command.name()}: ${written} could be ${meant.join(' or ')}.`, 'Write it in full.');
    const name = meant[0] ?? written;
    const option = command.options.find(({ long, short }) => [long, short].includes(name));
    // A list that is given again starts afresh, where commander would add to it.
    if (option?.variadic) dropList(words, option.long ?? name);
    // commander would take the `=` of `-n=dev` for part of the value.
    words.push(value === undefined ? name : `${option?.long ?? name}=${value}`);
    if (!option?.required || value !== undefined || at + 1 === args.length) continue;
    // A value is data, unless it is one of the flags: `-c $UNSET --dry` must not submit a job.
    const next = args[++at] as string;
    if (longFlags.includes(next))
      throw usageError(`${command.name()}: ${name} has no value before ${next}.`, 'Give it one, or leave it out.');
    words.push(next);
  }
  return words;
}

function dropList(words: string[], flag: string): void {
  const start = words.findIndex((word) => word.split('=')[0] === flag);
  if (start < 0) return;
  const end = words.findIndex((word, at) => at > start && word.startsWith('-'));
  words.splice(start, (end < 0 ? words.length : end) - start);
}
