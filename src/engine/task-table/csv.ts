import { csvLine } from '../../text/csv.ts';
import { cellsOf, columnsOf } from './columns.ts';
import type { Task } from './tasks.ts';

/** The tasks as CSV, with a header. No cell can become a spreadsheet's formula. */
export function tasksCsv(tasks: Task[]): string {
  const columns = columnsOf(tasks);
  return csvLine(columns.map(({ name }) => name)) + tasks.map((task) => csvLine(cellsOf(task, columns))).join('');
}
