import { type SortieError, usageError } from '../errors.ts';
import type { Input } from './input.ts';
import { each, oneOrMore, only, SCALAR, type Schema } from './json-schema.ts';
import { localPath } from './paths.ts';
import { suggestion } from './suggest.ts';

/** Checks one value, and gives it in the form that the rest of sortie uses. */
export type Reader<T, Given = unknown> = ((input: Input) => T) & {
  /** What it takes in a file. By default, one text or number. */
  schema?: Schema;
  /** It takes a list or a table. */
  isPlural?: boolean;
  /** Only a type: what it takes from a program. By default, text. */
  given?: Given;
};

export function withSchema<T>(schema: Schema, read: (input: Input) => T, isPlural = false): Reader<T, never> {
  return Object.assign(read, { schema, isPlural });
}

export function schemaOf({ schema }: Reader<unknown>): Schema {
  return schema ?? SCALAR;
}

/** What other tools call sortie's keys. */
const SYNONYMS = new Map([
  ['partition', 'queue'],
  ['command', 'run'],
  ['cmd', 'run'],
  ['cluster', 'on'],
  ['gres', 'gpus'],
  ['walltime', 'time'],
  ['host', 'ssh'],
  ['hostname', 'ssh'],
  ['pvc', 'workspace'],
]);

/** Any text that a program can receive. A number, boolean or date counts as the text that was written. */
export function anyText(input: Input): string {
  const text = typeof input.value === 'string' ? input.value : input.written;
  if (text === undefined) throw input.refuse('This must be text.', 'Give one value, and quote it.');
  if (text.includes('\0')) throw input.refuse('No program can receive a NUL character.', 'Remove it.');
  return text;
}

export function text(input: Input): string {
  if (typeof input.value === 'boolean') throw input.refuse('This must be text.', 'Give a value in quotes.');
  const value = anyText(input);
  if (value.trim() === '') throw input.refuse('This is empty.', 'Give a value, or leave it out.');
  return value;
}

/** A name that ends up in listings and on command lines. */
export function label(input: Input): string {
  const value = text(input).trim();
  if (/\p{Cc}/u.test(value)) throw input.refuse('This holds a control character.', 'Use one line of plain text.');
  return value;
}

export const yesOrNo: Reader<boolean, boolean> = withSchema({ type: 'boolean' }, (input) => {
  const value = anyText(input).trim();
  if (/^(true|yes|on|1)$/i.test(value)) return true;
  if (/^(false|no|off|0)$/i.test(value)) return false;
  throw input.refuse(`${JSON.stringify(value)} is neither true nor false.`, 'Write true or false.');
});

export const count: Reader<number, string | number> = (input) => {
  const written = anyText(input).trim();
  const value = typeof input.value === 'number' ? input.value : /^\d+$/.test(written) ? Number(written) : Number.NaN;
  if (Number.isSafeInteger(value) && value > 0) return value;
  throw input.refuse(`${JSON.stringify(written)} is not a whole number above zero.`, 'Write it like 1 or 8.');
};

/** A path on this machine, made absolute. */
export function localFile(input: Input): string {
  return localPath(text(input), input.source.folder, input.source.env);
}

export function parsed<T, Given = string>(parse: (text: string) => T): Reader<T, Given> {
  return (input) => {
    const value = text(input);
    return input.blame(() => parse(value));
  };
}

export function oneOf<const T extends string>(...choices: T[]): Reader<T, string> {
  return withSchema({ enum: choices }, (input) => {
    const value = anyText(input).trim();
    const choice = choices.find((candidate) => candidate === value.toLowerCase());
    if (choice) return choice;
    throw input.refuse(`${JSON.stringify(value)} is not a choice here.`, suggestion(value, choices, 'choices'));
  });
}

export function listOf<T, Given = string>(item: Reader<T, Given>): Reader<T[], Given[]> {
  return withSchema(oneOrMore(schemaOf(item)), (input) => input.items().map(item), true);
}

/** A table whose keys the user chooses. `readKey` checks and normalises each. */
export function tableOf<T, Given = string>(
  readKey: (key: string) => string,
  readValue: Reader<T, Given>,
): Reader<Map<string, T>, Record<string, Given>> {
  const read = (input: Input): Map<string, T> =>
    new Map([...input.entries()].map(([key, child]) => [child.blame(() => readKey(key)), readValue(child)]));
  return withSchema(each(schemaOf(readValue)), read, true);
}

/** A table that has some of these keys, and no other. */
export function fieldsOf<T>(readers: { [Key in keyof T]: Reader<T[Key]> }): Reader<Partial<T>> {
  const fields = Object.entries<Reader<unknown>>(readers);
  const schemas = fields.map(([key, read]) => [key, read.isPlural ? read.schema : SCALAR]);
  return withSchema(only(Object.fromEntries(schemas)), (input) => {
    const entries = input.entries();
    refuseUnknownKeys(entries, Object.keys(readers));
    const given = fields.filter(([key]) => entries.has(key));
    return Object.fromEntries(given.map(([key, read]) => [key, read(entries.get(key) as Input)])) as Partial<T>;
  });
}

export function refuseUnknownKeys(entries: Map<string, Input>, known: string[]): void {
  for (const [key, input] of entries) if (!known.includes(key)) throw unknownKey(key, input, known);
}

export function unknownKey(key: string, input: Input, known: string[]): SortieError {
  const synonym = known.find((candidate) => candidate === SYNONYMS.get(key));
  return input.refuse('Unknown key.', suggestion(synonym ?? key, known, 'keys here'));
}

export function variableName(name: string): string {
  if (/^[A-Za-z_]\w*$/.test(name)) return name;
  throw usageError(
    `${JSON.stringify(name)} is not a variable name.`,
    'Use letters, digits and _, and do not start with a digit.',
  );
}
