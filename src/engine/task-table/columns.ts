import { usageError } from '../../errors.ts';
import { leavesIn } from '../../text/as-written.ts';
import { isJsonNumber } from '../../text/exact-json.ts';
import { textOf } from '../../text/param-tree.ts';
import { nearest } from '../../text/suggest.ts';
import type { Task } from './tasks.ts';

const OWN = ['index', 'state', 'reason', 'exitCode', 'attempt', 'cluster'] as const;
const LISTED_COLUMNS = 20;

export interface Column {
  /** The key, or `params.KEY` or `metrics.KEY` if an earlier column has that name. */
  name: string;
  group: 'task' | 'params' | 'metrics';
  key: string;
}

export function columnsOf(tasks: Task[]): Column[] {
  const taken = new Set<string>();
  const named = (group: Column['group'], key: string): Column => {
    let name = key;
    while (taken.has(name)) name = `${group}.${name}`;
    taken.add(name);
    return { name, group, key };
  };
  // The columns keep their order however the rows are sorted.
  const byIndex = tasks.toSorted((a, b) => a.index - b.index);
  const metricKeys = new Set(byIndex.flatMap(({ metrics }) => Object.keys(metrics ?? {})));
  return [
    ...OWN.filter((key) => key !== 'cluster' || tasks[0]?.cluster !== undefined).map((key) => named('task', key)),
    ...Object.keys(tasks[0]?.params ?? {}).map((key) => named('params', key)),
    ...[...metricKeys].map((key) => named('metrics', key)),
  ];
}

/** One task's cells, with numbers as they were written. A missing value is `undefined`. */
export function cellsOf(task: Task, columns: Column[]): (string | undefined)[] {
  const written: { params?: Map<string, string>; metrics?: Map<string, string> } = {};
  return columns.map(({ group, key }) => {
    if (group === 'task') return task[key as (typeof OWN)[number]]?.toString();
    const value = task[group]?.[key];
    if (!task[group] || !Object.hasOwn(task[group], key) || value === null) return undefined;
    written[group] ??= new Map(leavesIn(task[group]));
    return textOf(written[group].get(key) ?? JSON.stringify(value));
  });
}

export function findColumn(columns: Column[], word: string): Column {
  const found =
    columns.find(({ name }) => name === word) ?? columns.find(({ group, key }) => `${group}.${key}` === word);
  if (found) return found;
  const names = columns.map(({ name }) => name);
  const close = nearest(word, names);
  const listed = `${names.slice(0, LISTED_COLUMNS).join(', ')}${names.length > LISTED_COLUMNS ? ', ...' : ''}`;
  const later = columns.some(({ group }) => group === 'metrics') ? '' : ' No task has metrics yet.';
  throw usageError(
    `The tasks have no ${word} to sort by.`,
    close ? `Did you mean ${close}?` : `They have: ${listed}.${later}`,
  );
}

/** Numbers, then text, then `NaN` and what is missing, in either direction. Ties stay in the order of their indices. */
export function sortTasks(tasks: Task[], word: string, isDescending: boolean): Task[] {
  const column = findColumn(columnsOf(tasks), word);
  const { compare } = new Intl.Collator('en', { numeric: true });
  const ranked = tasks.map((task) => {
    const [text] = cellsOf(task, [column]);
    const isNumber = text !== undefined && (isJsonNumber(text) || /^-?Infinity$/.test(text));
    return { task, text: text ?? '', rank: isNumber ? 0 : text === undefined ? 3 : text === 'NaN' ? 2 : 1 };
  });
  ranked.sort(
    (a, b) => a.rank - b.rank || (isDescending ? -1 : 1) * (a.rank ? compare : compareNumbers)(a.text, b.text),
  );
  return ranked.map(({ task }) => task);
}

/** Neighbouring 64-bit seeds are the same double. */
function compareNumbers(one: string, other: string): number {
  const difference = Number(one) - Number(other) || 0;
  if (difference || one === other || !/^-?\d+$/.test(one) || !/^-?\d+$/.test(other)) return difference;
  return Number(BigInt(one) - BigInt(other));
}
