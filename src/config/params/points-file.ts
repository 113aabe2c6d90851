import { extname } from 'node:path';
import { usageError } from '../../errors.ts';
import { lineAt, readDataFile, readingJson } from '../../system/data-file.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import type { Table, Value } from '../../text/param-tree.ts';
import { type Axis, axisFromPoints, MOST_POINTS, tooManyPoints } from './axis.ts';
import { axisFromCsv } from './csv.ts';

const LIMIT_BYTES = 16 * 1024 ** 2;

export function readPointsFile(path: string, notes: string[]): Axis {
  const extension = extname(path).toLowerCase();
  if (/^\.(xls[xmb]?|ods|numbers|toml|ya?ml)$/.test(extension))
    throw usageError(`${path} is neither CSV nor JSON Lines.`, 'Save the points as "CSV UTF-8".');
  const text = readDataFile(path, 'file of points', LIMIT_BYTES);
  const isJson = /^\.(jsonl?|ndjson)$/.test(extension) || /^\s*[[{]/.test(text);
  return isJson ? readingJson(path, text, () => axisFromJson(text, path)) : axisFromCsv(text, path, notes);
}

/** Objects one after another, or in one list. */
function axisFromJson(text: string, path: string): Axis {
  const points: Table[] = [];
  const offsets: number[] = [];
  const describe = (row: number) => `${path}:${lineAt(text, offsets[row] ?? 0)}: This point`;
  const onItem = (point: Value, at: number): void => {
    offsets.push(at);
    if (!(point instanceof Map))
      throw usageError(`${describe(points.length)} is not an object.`, 'Write one like {"lr": 0.1} on each line.');
    if (points.push(point) > MOST_POINTS) throw tooManyPoints(`${path} has too many points`);
  };
  parseExactJson(text, { onItem });
  return axisFromPoints(points, describe);
}
