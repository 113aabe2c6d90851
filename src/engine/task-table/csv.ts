import { isJsonNumber } from '../../job/exact-json.ts';
import { cellsOf, columnsOf } from './columns.ts';
import type { Task } from './tasks.ts';

/** Where a formula could start. A spreadsheet may also split at semicolons and tabs, whatever the quotes say. */
const FORMULA_START = /(^|[;\t\n])(?=[\s"]*[=+\-@＝＋－＠])/g;
const CONTROL = /[^\P{Cc}\n\t]/gu;

/** The tasks as CSV, with a header. No cell can become a spreadsheet's formula. */
export function tasksCsv(tasks: Task[]): string {
  const columns = columnsOf(tasks);
  const line = (cells: (string | undefined)[]): string => `${cells.map(field).join(',')}\n`;
  return line(columns.map(({ name }) => name)) + tasks.map((task) => line(cellsOf(task, columns))).join('');
}

function field(cell = ''): string {
  if (isJsonNumber(cell)) return cell;
  const text = cell
    .replace(CONTROL, (sign) => `\\x${sign.charCodeAt(0).toString(16).padStart(2, '0')}`)
    .replace(FORMULA_START, "$1'");
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
