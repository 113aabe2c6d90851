import type { Command, Option } from 'commander';

/** The words that depend on the user. */
export type Names = Record<'clusters' | 'jobs' | 'ids' | 'tools', () => Promise<string[]>>;

/** By the name that the help gives an argument or a flag's value. */
const KINDS: [RegExp, keyof Names][] = [
  [/^(cluster$|c\[)/i, 'clusters'],
  [/^JOB$/, 'jobs'],
  [/^id$/i, 'ids'],
  [/^TOOL$/, 'tools'],
];

/** What the last of `words` may become. With none, the shell offers files. */
export async function candidates(program: Command, words: string[], names: Names): Promise<string[]> {
  // bash makes three words of --on=alpha, and replaces only the last.
  const before = words.slice(0, -1).filter((word) => word !== '=');
  const typed = words.at(-1) === '=' ? '' : (words.at(-1) ?? '');
  const place = placeAfter(program, before);
  if (!place) return [];
  const [, joined = '', flag] = /^((--[\w-]+)=)/.exec(typed) ?? [];
  const option = place.option ?? (flag ? optionOf(place.command, flag) : undefined);
  const all = option
    ? (await valuesOf(/<(.*)>/.exec(option.flags)?.[1], typed.slice(joined.length), names)).map(
        (value) => joined + value,
      )
    : await wordsAt(place, typed, names);
  return all.filter((word) => word.startsWith(typed) && !/\p{Cc}/u.test(word));
}

interface Place {
  command: Command;
  operands: number;
  /** The flag that waits for its value. */
  option?: Option;
}

/** Gives nothing where the words are no longer sortie's own. */
function placeAfter(program: Command, words: string[]): Place | undefined {
  let place: Place = { command: program, operands: 0 };
  for (const word of words) {
    const { command, operands, option } = place;
    const inner = command.commands.find((each) => each.name() === word);
    if (option) place = { command, operands };
    else if (word === '--' || (command.name() === 'compat' && !word.startsWith('-'))) return undefined;
    else if (word.startsWith('-')) place.option = optionOf(command, word);
    else place = inner ? { command: inner, operands: 0 } : { command, operands: operands + 1 };
  }
  return place;
}

function optionOf(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short, required }) => required && (flag === long || flag === short));
}

async function wordsAt({ command, operands }: Place, typed: string, names: Names): Promise<string[]> {
  const help = command.createHelp();
  if (typed.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length) return help.visibleCommands(command).map((each) => each.name());
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands] ?? (last?.variadic ? last : undefined);
  return valuesOf(argument?.name(), typed, names);
}

async function valuesOf(valueName = '', typed: string, names: Names): Promise<string[]> {
  if (/^\w+(\|\w+)+$/.test(valueName)) return valueName.split('|');
  const kind = KINDS.find(([pattern]) => pattern.test(valueName))?.[1];
  const values = kind ? await names[kind]() : [];
  if (!valueName.includes(',')) return values;
  const earlier = typed.slice(0, typed.lastIndexOf(',') + 1);
  return earlier ? values.map((value) => earlier + value) : [...values, 'all'];
}
