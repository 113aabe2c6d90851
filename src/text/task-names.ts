import { formatRanges } from './ranges.ts';

const SHOWN_RANGES = 8;

/** Such as `task 3` or `tasks 0-3,7`, and short however many there are. */
export function nameTasks(indices: readonly number[]): string {
  const ranges = formatRanges(indices.toSorted((a, b) => a - b)).split(',');
  const rest = ranges.length > SHOWN_RANGES ? `,... (${indices.length.toLocaleString('en-US')} in all)` : '';
  return `${indices.length === 1 ? 'task' : 'tasks'} ${ranges.slice(0, SHOWN_RANGES).join(',')}${rest}`;
}
