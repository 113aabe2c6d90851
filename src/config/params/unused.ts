import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { systemCode } from '../../errors.ts';
import { layOut } from '../../model/command-layout.ts';
import type { JobSpec } from '../../model/spec.ts';
import { readFileBytes, UnreadableFile } from '../../system/text-file.ts';
import { keyOf } from '../../text/hydra.ts';
import { overlap } from '../../text/param-tree.ts';
import { textsOf } from '../command.ts';
import type { ResolvedParams } from './resolve.ts';

const VARIABLE = 'SORTIE_PARAMS';
const MOST_WORDS = 50;
const SOURCE_BYTES = 1024 ** 2;
const LISTED_KEYS = 5;

export interface Unused {
  note?: string;
  /** The note, if tasks would run one and the same command. */
  doubt?: string;
}

/** Finds the keys that were set or swept, and that nothing is seen to use. The command starts in `folder`. */
export function findUnused(spec: JobSpec, { swept, unplaced }: ResolvedParams, folder: string): Unused {
  if (!swept.length && !unplaced.length) return {};
  const used = [...new Set(layOut(spec.command).uses.map(({ key }) => keyOf(key)))];
  const isUsed = (key: string): boolean => used.some((other) => overlap(key, other));
  const unused = [...swept.filter((key) => !isUsed(key)), ...unplaced];
  if (!unused.length || mentionsVariable(spec, folder)) return {};
  const hasTwins = spec.sweep?.axes.some(({ keys, rows }) => {
    const columns = keys.flatMap((key, column) => (isUsed(key) ? column : []));
    const distinct = (texts: string[][]): number => new Set(texts.map((row) => row.join('\0'))).size;
    return distinct(rows.map((row) => columns.map((column) => row[column] as string))) < distinct(rows);
  });
  const listed = unused.slice(0, LISTED_KEYS).join(', ') + (unused.length > LISTED_KEYS ? ' and more' : '');
  const effect = hasTwins ? 'tasks with different labels will be identical runs' : 'that changes nothing';
  const note =
    `The command does not use ${listed}. Unless the program reads $${VARIABLE}, ${effect}.\n` +
    `Write {{${unused[0]}}} in the command, or pass --hydra for key=value arguments.`;
  return { note, doubt: hasTwins ? note : undefined };
}

/** Looks in the command, and in the files and Python modules that it names. */
function mentionsVariable({ command, setup = '' }: JobSpec, folder: string): boolean {
  const text = [...textsOf(command), setup].join(' ');
  if (text.includes(VARIABLE)) return true;
  const modules = [...text.matchAll(/ -m +([\w.]+)/g)].map(([, name = '']) => `${name.replaceAll('.', '/')}.py`);
  const names = new Set([...modules, ...(text.match(/[\w./-]+/g) ?? []).filter((word) => /[./]/.test(word))]);
  return [...names].slice(0, MOST_WORDS).some((name) => holdsVariable(resolve(folder, name)));
}

function holdsVariable(path: string): boolean {
  try {
    // A word such as /dev/stdin names no source.
    return statSync(path).isFile() && readFileBytes(path, 'file', SOURCE_BYTES).includes(VARIABLE);
  } catch (error) {
    if (error instanceof UnreadableFile || systemCode(error)) return false;
    throw error;
  }
}
