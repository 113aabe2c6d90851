import { usageError } from '../../errors.ts';
import { toJson } from '../../text/param-tree.ts';
import { numberFromFile, valueFromText } from '../../text/param-values.ts';
import { NO_VALUE } from './columns.ts';

const DECIMAL_COMMA = /^-?\d+,\d+([eE][+-]?\d+)?$/;
const DECIMAL_POINT = /^-?\d*\.\d+([eE][+-]?\d+)?$/;
/** It could as well be a thousand and something. */
const MAYBE_THOUSANDS = /^-?[1-9]\d{0,2},\d{3}$/;
/** pandas also reads `+1` and `1.` as numbers. */
const LOOSE_NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/;
const AS_TEXT = 'If it is text, write it in double quotes inside the cell, or use JSON Lines.';

/** What a spreadsheet shows in a value's place. To take it for text would hand a program the wrong thing. */
const DISPLAYS: [pattern: RegExp, cause: string, fix: string][] = [
  [DECIMAL_COMMA, 'has a comma that may or may not be a decimal one', 'Write it like 0.5 or 1000.'],
  [/^-?[1-9]\d{0,2}([\s'’,]\d{3})+([.,]\d+)?$/, 'has separators between its digits', 'Write it like 1000000.'],
  [
    /^-?[1-9]\d{0,2}(\.\d{3})+,\d+$|^-?[1-9]\d{0,2}(\.\d{3}){2}$/,
    'has points between its digits',
    'Write it like 1000.5.',
  ],
  [/^[−–]\d[\d.,eE−-]*$|^\(\d[\d.,]*\)$|^\d[\d.,]*-$/, 'has no plain minus sign in front', 'Write it like -1.5.'],
  [/^-?\p{Sc}\s?-?\d[\d.,]*$|^-?\d[\d.,]*\s?[%\p{Sc}]$/u, 'is a formatted number', 'Format the column as General.'],
  [
    /^\d[.,]\d{3,4}[1-9]E\+(1[1-9]|20)$/,
    'is a long number that a spreadsheet has rounded',
    'Format the column as text, and enter it again.',
  ],
  [/^#(N\/A|(REF|VALUE|DIV\/0|NUM|NULL)!|NAME\?|#{2,})$/, "is a spreadsheet's error", 'Mend the cell.'],
  [/^[－＋]?[０-９][０-９．]*$/, 'has full-width digits', 'Type them as plain ones.'],
  [/^'-?\d[\d.eE+-]*$/, "starts with a spreadsheet's apostrophe", 'Remove that.'],
];

/** Reads cells as JSON values. An empty one is `undefined`. */
export function cellReader(cells: string[], delimiter: string) {
  // Where the comma is the decimal mark, spreadsheets put semicolons between cells.
  const sample =
    delimiter === ';' && !cells.some((cell) => DECIMAL_POINT.test(cell))
      ? cells.find((cell) => DECIMAL_COMMA.test(cell) && !MAYBE_THOUSANDS.test(cell))
      : undefined;
  const read = (written: string, where: () => string): string | undefined => {
    if (!written) return undefined;
    if (NO_VALUE.test(written)) return 'null';
    // Exports write ="007" so that a spreadsheet keeps the digits.
    const bare = /^="([^"]*)"$/.exec(written)?.[1] ?? written;
    const cell = sample && DECIMAL_COMMA.test(bare) ? bare.replace(',', '.') : bare;
    const [, cause, fix] = DISPLAYS.find(([pattern]) => pattern.test(cell)) ?? [];
    if (cause) throw usageError(`${where()}: ${JSON.stringify(written)} ${cause}.`, `${fix} ${AS_TEXT}`);
    const value = LOOSE_NUMBER.test(cell) ? numberFromFile(cell) : valueFromText(cell);
    if (typeof value === 'string') return value;
    throw usageError(
      `${where()}: ${toJson(value)} is a table.`,
      'Give each of its keys a column, such as model.depth.',
    );
  };
  return {
    read,
    note: sample && `commas in numbers are read as decimal marks, so ${sample} is ${sample.replace(',', '.')}.`,
  };
}
