import { isJsonNumber } from './exact-json.ts';
import { printable } from './layout.ts';

/** Where a formula could start. A spreadsheet may also split at semicolons and tabs, whatever the quotes say. */
const FORMULA_START = /(^|[;\t\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

/** One row of CSV. No cell can become a spreadsheet's formula. */
export function csvLine(cells: (string | number | null | undefined)[]): string {
  return `${cells.map((cell) => field(String(cell ?? ''))).join(',')}\n`;
}

function field(cell: string): string {
  if (isJsonNumber(cell)) return cell;
  const text = printable(cell).replace(FORMULA_START, "$1'");
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
