import type * as Csv from 'csv-parse/sync';
import { messageOf, usageError } from '../../errors.ts';
import { isJsonNumber } from '../../text/exact-json.ts';
import { isKey } from '../../text/param-tree.ts';
import { type Axis, MOST_KEYS, MOST_POINTS, tooManyPoints } from './axis.ts';
import { cellReader } from './cells.ts';
import { indexColumns, NO_VALUE, typedColumn } from './columns.ts';

const DELIMITERS = ['\t', ';', ',', '|'];
const UNIT = /^([-–—%]?|\([\p{L}%/ ]+\)|\[[\p{L}%/ ]+\])$/u;
const TOTAL = /^(Grand [Tt]otal|Totals?|TOTALS?):?$/;
const HEADER_FIX = 'The first row names the parameters, such as lr or model.depth. Remove any title above it.';

interface Row {
  cells: string[];
  line: number;
}

/** A header of keys, and a point in each further row. */
export function axisFromCsv(text: string, path: string, notes: string[]): Axis {
  const preamble = /^(?:[\s,;]*\n|"?#.*\n|"?sep=(.)"?[ \t,;]*\n)*/i.exec(text)?.[0] ?? '';
  const body = text.slice(preamble.length);
  const firstLine = body.split('\n', 1)[0]?.trim() ?? '';
  const delimiter =
    /^"?sep=(.)/im.exec(preamble)?.[1] ??
    DELIMITERS.find((mark) => firstLine.includes(mark)) ??
    (/\.tsv$/i.test(path) ? '\t' : ',');
  // Blank lines in the preamble's place keep the line numbers true.
  const [header, ...rows] = readRows(preamble.replace(/[^\n]/g, '') + body, delimiter, path);
  if (!header || !rows.length) throw usageError(`${path} has no points.`, 'Put one in each row under the header.');
  if (rows.length > MOST_POINTS) throw tooManyPoints(`${path} has too many points`);
  const indices = indexColumns(header.cells);
  const columns = readHeader(header, indices, path);
  for (const row of rows) checkRow(row, header, indices, path);
  if (rows.some(({ cells }) => cells.some((cell, column) => indices.has(column) && /\D/.test(cell))))
    notes.push(`${path}: A column has no name, so it is taken for pandas' index and left out.`);
  refuseAnnotations(rows, path);
  const cells = rows.flatMap((row) => row.cells);
  const { read, note } = cellReader(cells, delimiter);
  if (note) notes.push(`${path}: ${note}`);
  const valuesOf = ({ cells, line }: Row) =>
    columns.map(({ key, index }) => read(cells[index] ?? '', () => `${path}:${line}: ${key}`));
  return {
    keys: columns.map(({ key }) => key),
    count: rows.length,
    gapsMayBeNull: true,
    rows(own) {
      const written = rows.map(valuesOf);
      const typed = columns.map(({ key, index }, column) => {
        const untyped = written.map((point) => point[column]);
        const values = typedColumn(untyped, own[column]);
        const [stray, worded] = [strayText(values), rows.find(({ cells }) => NO_VALUE.test(cells[index] ?? ''))];
        if (stray >= 0)
          notes.push(`${path}:${rows[stray]?.line}: ${key} is the text ${values[stray]}, and a number in other rows.`);
        const word = worded?.cells[index];
        if (word)
          notes.push(`${path}:${worded.line}: ${key} is null, as pandas reads ${word}. For text, write """${word}""".`);
        return values;
      });
      return written.map((_, row) => typed.map((values) => values[row]));
    },
    describe: (row) => `${path}:${rows[row]?.line}: This row`,
  };
}

/** A report's row of units or of totals would become a task. */
function refuseAnnotations(rows: Row[], path: string): void {
  const [first, last] = [rows[0], rows.at(-1)] as [Row, Row];
  const isUnits =
    first.cells.every((cell) => UNIT.test(cell)) &&
    first.cells.some((cell, at) => cell && isJsonNumber(last.cells[at] ?? ''));
  if (isUnits) throw usageError(`${path}:${first.line}: This row gives units, and is no point.`, 'Remove it.');
  const numberIn = ({ cells }: Row, column: number): number =>
    Number.parseFloat(cells[column]?.replace(',', '.') ?? '');
  const isSum = (_: string, column: number): boolean => {
    const sum = rows.slice(0, -1).reduce((total, row) => total + numberIn(row, column), 0);
    return Math.abs(sum - numberIn(last, column)) < 1e-9 * Math.abs(sum);
  };
  if (last.cells.some((cell) => TOTAL.test(cell)) && last.cells.some(isSum))
    throw usageError(`${path}:${last.line}: This row gives totals, and is no point.`, 'Remove it.');
}

/** The first word in a column that is mostly numbers. It may be meant, as `auto` is, or be a total or a unit. */
function strayText(column: (string | undefined)[]): number {
  const numbers = column.filter((json) => json && isJsonNumber(json));
  return numbers.length * 2 < column.length ? -1 : column.findIndex((json) => /^"(?!\d+"$)/.test(json ?? ''));
}

function readRows(text: string, delimiter: string, path: string): Row[] {
  // Not an import, which every start of sortie would pay for.
  const { parse }: typeof Csv = require('csv-parse/sync');
  const rows: Row[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
      ltrim: delimiter !== '\t',
      rtrim: delimiter !== '\t',
      on_record: (record: string[], { lines }) => {
        const cells = record.map((cell) => cell.replace(/^[\s\u200b]+|[\s\u200b]+$/g, ''));
        // pandas writes the gap in a file of one column as "".
        const isGap = rows[0]?.cells.length === 1 && record.join() === '';
        // Past the header and one point too many, the rest cannot matter.
        if ((isGap || cells.some(Boolean)) && rows.push({ cells, line: lines }) > MOST_POINTS + 1) throw rows;
        return null;
      },
    });
  } catch (error) {
    if (error === rows) return rows;
    const fix = 'Put a cell that has quotes or separators in double quotes, and double each quote inside it.';
    throw usageError(`${path} is not valid CSV: ${messageOf(error)}.`, fix);
  }
  return rows;
}

function readHeader({ cells, line }: Row, indices: Set<number>, path: string): { key: string; index: number }[] {
  const columns = cells.flatMap((key, index) => (key && !indices.has(index) ? [{ key, index }] : []));
  if (!columns.length) throw usageError(`${path}:${line}: No column names a parameter.`, HEADER_FIX);
  if (cells.findLastIndex(Boolean) >= MOST_KEYS) throw usageError(`${path} has over ${MOST_KEYS} columns.`, HEADER_FIX);
  for (const { key, index } of columns) {
    if (!isKey(key)) throw usageError(`${path}:${line}: ${JSON.stringify(key)} cannot name a parameter.`, HEADER_FIX);
    if (cells.indexOf(key) < index) throw usageError(`${path}:${line}: Two columns are named ${key}.`, 'Remove one.');
  }
  return columns;
}

function checkRow({ cells, line }: Row, header: Row, indices: Set<number>, path: string): void {
  const where = `${path}:${line}`;
  const unnamed = cells.findIndex((cell, index) => cell && !header.cells[index] && !indices.has(index));
  if (unnamed >= 0) {
    throw usageError(
      `${where}: Column ${unnamed + 1} has a value, and no name in line ${header.line}.`,
      `${HEADER_FIX} Write decimals with a point, and quote a cell that holds the separator.`,
    );
  }
  const width = header.cells.findLastIndex(Boolean) + 1;
  if (cells.length < width) {
    const cause = `${where}: This row has ${cells.length} of the header's ${width} cells.`;
    throw usageError(cause, 'Give it all its separators, or remove it if it is not a point.');
  }
  if (header.cells.every((key, index) => key === (cells[index] ?? '').replace(/^\ufeff/, '')))
    throw usageError(`${where}: This row repeats the header.`, 'Remove it.');
}
