import { stripVTControlCharacters } from 'node:util';
import type * as StringWidth from 'string-width';
import { lazy } from './lazy.ts';

export type Colors = Record<'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan', (text: string) => string>;

// Its Unicode tables take longer to load than most commands take to run.
const stringWidth = lazy(() => (require('string-width') as typeof StringWidth).default);

/** The columns that text takes on a terminal. */
function widthOf(text: string): number {
  return /[^\0-\x7f]/.test(text) ? stringWidth()(text) : stripVTControlCharacters(text).length;
}

/** Columns that are `gap` spaces apart. */
export function table(rows: string[][], gap = 2): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  const pad = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) + gap - widthOf(cell));
  return rows.map((row) => `${row.map(pad).join('').trimEnd()}\n`).join('');
}

/** Nothing, if there is no row. */
export function titledTable(titles: string[], rows: string[][], { bold }: Colors): string {
  return rows.length ? table([titles.map((title) => bold(title)), ...rows]) : '';
}

/** File names and a scheduler's messages must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (sign) => `\\x${sign.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export function oneLine(text: string, longest = Number.POSITIVE_INFINITY): string {
  const line = printable(text.replace(/\s*\n\s*/g, ' '));
  return line.length > longest ? `${line.slice(0, longest - 3)}...` : line;
}
