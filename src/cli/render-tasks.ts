import { type Column, cellsOf, columnsOf, findColumn } from '../engine/task-table/columns.ts';
import type { Task } from '../index.ts';
import { countOf } from '../text/format.ts';
import { nameTasks } from '../text/task-names.ts';
import { oneLine, statePaint, stateText, table } from './render.ts';
import type { Terminal } from './terminal.ts';

const SHOWN_TASKS = 50;
const SHOWN_METRICS = 8;
const LONGEST_CELL = 32;

/** Parameters beside metrics, and in words what had to be left out. */
export function taskTable(
  tasks: Task[],
  { all, sort }: { all?: boolean; sort?: string },
  colors: Terminal['out'],
): { text: string; leftOut?: string } {
  const every = columnsOf(tasks);
  const sorted = sort === undefined ? undefined : findColumn(every, sort);
  const inGroup = (name: Column['group']): Column[] => every.filter(({ group }) => group === name);
  const metrics = inGroup('metrics').filter((column, index) => all || index < SHOWN_METRICS || column === sorted);
  const columns = [...inGroup('params'), ...metrics];
  const shown = all ? tasks : tasks.slice(0, SHOWN_TASKS);
  const short = (text = '-'): string => oneLine(text.replaceAll('\t', ' '), all ? undefined : LONGEST_CELL);
  const rows = shown.map((task) => [
    String(task.index),
    statePaint(task, colors)(stateText(task)),
    ...cellsOf(task, columns).map((cell) => short(cell)),
  ]);
  const header = ['TASK', 'STATE', ...columns.map(({ name }) => short(name))].map(colors.bold);
  const hidden = [
    [tasks.length - shown.length, 'more task'],
    [inGroup('metrics').length - metrics.length, 'more metric'],
  ] as const;
  const parts = hidden.flatMap(([count, noun]) => (count ? countOf(count, noun) : []));
  const failed = tasks.filter(({ state }) => state === 'failed' || state === 'lost').map(({ index }) => index);
  const failures = failed.length && shown.length < tasks.length ? `Failed: ${nameTasks(failed)}.\n` : '';
  return {
    text: table([header, ...rows]) + failures,
    leftOut: parts.length ? `--all or --csv shows ${parts.join(' and ')}.` : undefined,
  };
}
