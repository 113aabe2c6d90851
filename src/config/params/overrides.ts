import { usageError } from '../../errors.ts';
import { HYDRA_FILTER, hydraKey } from '../../text/hydra.ts';
import { isKey } from '../../text/param-tree.ts';
import { scriptIndex } from '../../text/shell-calls.ts';
import type { ChosenCommand } from '../command.ts';

export interface Override {
  key: string;
  /** Hydra is to add the key. */
  isNew: boolean;
}

const MARKER = /(?<!\{)\{\{ *overrides *\}\}/g;
/** With these, a shell line's end need not be the program's. */
const OPERATOR = /[;&|<>#()`\n]/;

/** The command with a `key=value` argument for each override: at `{{overrides}}`, or else at its end. */
export function withOverrides(command: ChosenCommand, overrides: Override[]): ChosenCommand {
  const words = overrides.map(({ key, isNew }) => {
    if (isKey(hydraKey(key))) return `${isNew ? '+' : ''}${key}={{${key}${HYDRA_FILTER}}}`;
    throw usageError(`The key ${key} cannot be passed to Hydra.`, 'Start it with a letter.');
  });
  const hasMarker = (text: string): boolean => text.search(MARKER) >= 0;
  const inShell = (line: string): string => {
    if (hasMarker(line)) return line.replace(MARKER, words.join(' '));
    if (!OPERATOR.test(line.trim())) return [line.trim(), ...words].join(' ');
    throw usageError("It is not clear where in this shell line Hydra's arguments go.", 'Write {{overrides}} there.');
  };
  const inArgv = (argv: string[]): string[] => {
    const isMarker = (word: string): boolean => word !== '' && word.replace(MARKER, '') === '';
    if (argv.some(isMarker)) return argv.flatMap((word) => (isMarker(word) ? words : word));
    const script = scriptIndex(argv);
    return script === undefined ? [...argv, ...words] : argv.with(script, inShell(argv[script] ?? ''));
  };

  if (command.kind === 'shell') return { ...command, line: inShell(command.line) };
  if (command.kind === 'argv') return { ...command, argv: inArgv(command.argv) };
  if (command.isTemplate && hasMarker(command.text)) return { ...command, text: inShell(command.text) };
  if (/\$\{?[@*]|^#!.*python/.test(command.text)) return { ...command, args: inArgv(command.args) };
  throw usageError(
    "The script does not pass its arguments on, so Hydra's would be lost.",
    'Write "$@" after the program.',
  );
}
