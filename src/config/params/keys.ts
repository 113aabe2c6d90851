import type { Input } from '../../text/input.ts';
import { either, oneOrMore, SCALAR, TABLE } from '../../text/json-schema.ts';
import { lazy } from '../../text/lazy.ts';
import { isKey, KEY, type Table } from '../../text/param-tree.ts';
import { tableFromToml, valueFromToml } from '../../text/param-values.ts';
import { localPath } from '../../text/paths.ts';
import { anyText, localFile, type Reader, text, withSchema } from '../../text/readers.ts';
import { type Axis, axisFromText, axisFromValues } from './axis.ts';
import { readParamsFile } from './params-file.ts';
import { readPointsFile } from './points-file.ts';

export interface AxisSource {
  input: Input;
  /** It was written with `+`, so its keys need not exist. */
  mayAdd: boolean;
  /** It is an earlier job's, and was checked then. */
  isEarlier?: boolean;
  read(notes: string[], forHydra: boolean): Axis;
}

const TEXT_OR_TABLE = either(SCALAR, TABLE);
const assignmentPattern = lazy(() => new RegExp(String.raw`^\s*(\+?)(${KEY})\s*=(.*)$`, 'su'));

/** A file is read only when its job is the one to run. */
export const paramsSource: Reader<(notes: string[]) => Table, string> = withSchema(TEXT_OR_TABLE, (input) => {
  if (typeof input.value !== 'string') {
    const table = tableFromToml(input);
    return () => table;
  }
  const path = localFile(input);
  return (notes) => input.blame(() => readParamsFile(path, notes));
});

export const sweepSources: Reader<AxisSource[], string[]> = withSchema(
  oneOrMore(TEXT_OR_TABLE),
  (input) => input.items().flatMap((item) => (typeof item.value === 'string' ? fromWord(item) : fromTable(item, ''))),
  true,
);

/** Reads `KEY=TEXT` or `+KEY=TEXT`. */
export function parseAssignment(word: string): { key: string; text: string; mayAdd: boolean } | undefined {
  const [, plus, key, text = ''] = assignmentPattern().exec(word) ?? [];
  return key ? { key, text, mayAdd: plus === '+' } : undefined;
}

function fromWord(input: Input): AxisSource {
  const word = text(input);
  const assignment = parseAssignment(word);
  if (assignment) {
    const { key, text, mayAdd } = assignment;
    return { input, mayAdd, read: (_, forHydra) => axisFromText(key, text, forHydra) };
  }
  if (!/[./]/.test(word) || /^[^/]*=[^/]*,|^(\+\+|~)\w[^/]*=/.test(word))
    throw input.refuse(`${JSON.stringify(word)} is neither KEY=VALUES nor a file.`, 'Write lr=0.1,0.2 or points.csv.');
  const path = localPath(word.replace(/^\+/, ''), input.source.folder, input.source.env);
  return { input, mayAdd: word.startsWith('+'), read: (notes) => readPointsFile(path, notes) };
}

function fromTable(table: Input, prefix: string): AxisSource[] {
  return [...table.entries()].flatMap(([name, input]) => {
    const { value } = input;
    const isList = Array.isArray(value);
    if (typeof value === 'object' && !isList && !(value instanceof Date)) return fromTable(input, `${prefix}${name}.`);
    const key = (prefix + name).replace(/^\+/, '');
    if (!isKey(key))
      throw input.refuse('This cannot name a parameter.', 'Start with a letter, and use letters, digits, _ and -.');
    const read: AxisSource['read'] = (_, forHydra) =>
      typeof value === 'string'
        ? axisFromText(key, anyText(input), forHydra)
        : axisFromValues(key, input.items().map(valueFromToml));
    return { input, mayAdd: key !== prefix + name, read };
  });
}
