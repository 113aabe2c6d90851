import { Input } from '../../config/input.ts';
import { localPath } from '../../config/places.ts';
import { usageError } from '../../job/errors.ts';
import { isKey, leavesOf, lookUp, merged, type Table, toJson, type Value, withValue } from '../../job/param-tree.ts';
import { nearest } from '../../job/suggest.ts';
import { type CommandLine, required } from './command-line.ts';
import { readConfigFile } from './config-file.ts';
import { defaultTable, flagOf, KINDS, type Kind, type Known, SWITCHES } from './keys.ts';
import { kindOf, valueFromWord } from './values.ts';

export interface Settings {
  /** What the trainer gets. */
  config: Table;
  /** The values that a submission needs. */
  known: Known;
  notes: string[];
}

type Kinds = Map<string, Kind>;

const PREFIX = 'SUBMIT_';

/** Flags beat the file, which beats the `SUBMIT_` variables. Tables merge by key. */
export function resolveSettings(
  line: Pick<CommandLine, 'configFile' | 'allowedKeys' | 'flags'>,
  cwd: string,
  env: NodeJS.ProcessEnv,
): Settings {
  const notes: string[] = [];
  const configFile = line.configFile ?? (env.SUBMIT_CONFIG_FILE || undefined);
  const file: Table = configFile === undefined ? new Map() : readConfigFile(localPath(configFile, cwd, env), notes);
  const allowed = line.allowedKeys.map((key): [string, Kind] => [key, 'any']);
  const kinds: Kinds = new Map([...allowed, ...kindsIn(file), ...KINDS]);
  const variables = readVariables(env, kinds, notes);
  const flags = readFlags(line, kinds);
  for (const [key, json] of leavesOf(variables)) {
    const inFile = lookUp(file, key);
    if (inFile === undefined || toJson(inFile) === json || lookUp(flags, key) !== undefined) continue;
    notes.push(`The ${PREFIX} variable for ${key} has no effect, as ${configFile} sets it. ${flagOf(key)} beats both.`);
  }

  const config = [variables, file, flags].reduce(merged, defaultTable());
  const known: Known = JSON.parse(toJson(config));
  // The trainer and Slurm would each make a folder named `~`.
  if (/^~(\/|$)/.test(known.dump_dir)) known.dump_dir = localPath(known.dump_dir, cwd, env);
  config.set('dump_dir', JSON.stringify(known.dump_dir));
  for (const key of SWITCHES) config.delete(key);
  checkRequest(known);
  return { config, known, notes: [...notes, ...leakNotes(config, env)] };
}

function kindsIn(table: Table, prefix = ''): [string, Kind][] {
  return [...table].flatMap(([name, value]): [string, Kind][] => [
    [prefix + name, kindOf(value)],
    ...(value instanceof Map ? kindsIn(value, `${prefix}${name}.`) : []),
  ]);
}

function readFlags({ flags, allowedKeys }: Pick<CommandLine, 'flags' | 'allowedKeys'>, kinds: Kinds): Table {
  const keysByFlag = new Map([...kinds.keys()].map((key) => [flagOf(key), key]));
  let table: Table = new Map();
  for (const { flag, word } of flags) {
    const key = keysByFlag.get(flag) ?? flag.slice(2).replaceAll('-', '_');
    const isInAllowedTable = isKey(key) && allowedKeys.some((allowed) => key.startsWith(`${allowed}.`));
    const kind = kinds.get(key) ?? (isInAllowedTable ? 'any' : undefined);
    if (!kind) throw unknownFlag(flag, key, [...keysByFlag.keys()]);
    const value = typed(flag, key, kind, required(flag, word ?? (kind === 'boolean' ? 'true' : undefined)));
    const earlier = kind === 'texts' || kind === 'list' ? lookUp(table, key) : undefined;
    table = withValue(table, key, earlier ? joinedLists(earlier, value) : value);
  }
  return table;
}

function unknownFlag(flag: string, key: string, flags: string[]): Error {
  if (flag === '--json')
    return usageError('maester: --json is a flag of sortie.', 'Write sortie compat --json maester.');
  const negated = key.replace(/(^|\.)no_/, '$1');
  if (KINDS.get(negated) === 'boolean')
    return usageError(`maester: ${flag} is not a flag.`, `Write ${flagOf(negated)} false.`);
  const close = nearest(flag, ['--config-file', '--allow-key', '--yes', ...flags]);
  return usageError(
    `maester: ${flag} is neither one of maester's keys nor in the config file.`,
    `${close ? `Did you mean ${close}? ` : ''}To hand it to the trainer, add --allow-key ${key}.`,
  );
}

/** A list's flag adds to it each time that it is given. */
function joinedLists(...lists: Value[]): string {
  const insides = lists.map((list) => toJson(list).slice(1, -1));
  return `[${insides.filter(Boolean).join(',')}]`;
}

/** Case is ignored, and `__` leads into a table. Other programs use the prefix too, so an unknown name gets a note. */
function readVariables(env: NodeJS.ProcessEnv, kinds: Kinds, notes: string[]): Table {
  const keysByName = new Map([...kinds.keys()].map((key) => [PREFIX + key.replaceAll('.', '__').toUpperCase(), key]));
  let table: Table = new Map();
  for (const name of Object.keys(env).sort()) {
    const [word, key] = [env[name], keysByName.get(name.toUpperCase())];
    if (!word || !name.toUpperCase().startsWith(PREFIX) || name === 'SUBMIT_CONFIG_FILE') continue;
    if (key) table = withValue(table, key, typed(name, key, kinds.get(key) as Kind, word));
    else {
      const close = nearest(name, keysByName.keys());
      notes.push(`${name} names no key, and has no effect.${close ? ` Did you mean ${close}?` : ''}`);
    }
  }
  return table;
}

function typed(where: string, key: string, kind: Kind, word: string): Value {
  return new Input(word, { folder: '', env: {}, describe: () => where }).blame(() => valueFromWord(key, kind, word));
}

/** The trainer fills a missing key from a variable of its bare name, and the job inherits this environment. */
function leakNotes(config: Table, env: NodeJS.ProcessEnv): string[] {
  return [...KINDS.keys()].flatMap((key) => {
    const [name = '', table] = key.split('.').reverse();
    const isMissing = lookUp(config, key) === undefined && (!table || config.get(table) instanceof Map);
    if (!isMissing || !env[name.toUpperCase()] || SWITCHES.includes(key)) return [];
    return `${name.toUpperCase()} is set, and the trainer may take it for ${key}. Unset it, or give ${flagOf(key)}.`;
  });
}

function checkRequest({ job_name: name, dump_dir: folder, num_nodes: nodes }: Known): void {
  if (/[\s\\]/.test(name) || name.startsWith('-') || name.split('/').some((part) => /^\.{0,2}$/.test(part))) {
    throw usageError(
      `maester: The job_name ${JSON.stringify(name)} cannot name a folder inside dump_dir.`,
      'Give a name without spaces, backslashes, .. or a leading - or /.',
    );
  }
  // A backslash turns off the %j in Slurm's file names.
  if (/^(-|$)|\\/.test(folder)) {
    throw usageError(
      `maester: The dump_dir ${JSON.stringify(folder)} cannot be used in a batch script.`,
      'Give a folder such as jobs/ or ., without backslashes or a leading -.',
    );
  }
  if (nodes < 1) throw usageError(`maester: num_nodes is ${nodes}.`, 'Ask for 1 or more.');
}
