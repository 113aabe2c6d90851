import { type Task, type TaskColumn, taskCells, taskColumns } from '../index.ts';
import { countOf } from '../text/format.ts';
import { groupBy } from '../text/groups.ts';
import { type Colors, oneLine, table } from '../text/layout.ts';
import { nameTasks } from '../text/task-names.ts';
import { statePaint, stateText } from './render.ts';

const SHOWN_TASKS = 50;
const SHOWN_METRICS = 8;
const LONGEST_CELL = 32;
const STATES: Task['state'][] = [
  'submitting',
  'queued',
  'starting',
  'running',
  'succeeded',
  'failed',
  'cancelled',
  'lost',
];

/** Parameters beside metrics, and in words what had to be left out. */
export function taskTable(
  tasks: Task[],
  { all, sort }: { all?: boolean; sort?: string },
  colors: Colors,
): { text: string; leftOut?: string } {
  const every = taskColumns(tasks);
  const inGroup = (name: TaskColumn['group']): TaskColumn[] => every.filter(({ group }) => group === name);
  const isSorted = ({ name, key }: TaskColumn): boolean => sort === name || sort === `metrics.${key}`;
  const metrics = inGroup('metrics').filter((column, index) => all || index < SHOWN_METRICS || isSorted(column));
  const cluster = inGroup('task').filter(({ key }) => key === 'cluster');
  const columns = [...cluster, ...inGroup('params'), ...metrics];
  const shown = all ? tasks : tasks.slice(0, SHOWN_TASKS);
  const short = (text = '-'): string => oneLine(text.replaceAll('\t', ' '), all ? undefined : LONGEST_CELL);
  const rows = shown.map((task) => [
    String(task.index),
    statePaint(task, colors)(stateText(task)),
    ...taskCells(task, columns).map((cell) => short(cell)),
  ]);
  const header = [
    'TASK',
    'STATE',
    ...columns.map(({ name, group }) => (group === 'task' ? name.toUpperCase() : short(name))),
  ].map(colors.bold);
  const hidden = [
    [tasks.length - shown.length, 'more task'],
    [inGroup('metrics').length - metrics.length, 'more metric'],
  ] as const;
  const parts = hidden.flatMap(([count, noun]) => (count ? countOf(count, noun) : []));
  const failed = tasks.filter(({ state }) => state === 'failed' || state === 'lost').map(({ index }) => index);
  const failures = failed.length && shown.length < tasks.length ? `Failed: ${nameTasks(failed)}.\n` : '';
  return {
    text: (cluster.length ? `${clusterTable(tasks, colors)}\n` : '') + table([header, ...rows]) + failures,
    leftOut: parts.length ? `--all or --csv shows ${parts.join(' and ')}.` : undefined,
  };
}

/** Of a sweep on several clusters: how many tasks each has, in each state that any is in. */
function clusterTable(tasks: Task[], colors: Colors): string {
  const states = STATES.filter((state) => tasks.some((task) => task.state === state));
  const rows = [...groupBy(tasks, ({ cluster }) => cluster ?? '-')].map(([name, own]) => [
    oneLine(name),
    ...states.map((state) => String(own.filter((task) => task.state === state).length)),
  ]);
  const header = ['CLUSTER', ...states.map((state) => state.toUpperCase())].map(colors.bold);
  return table([header, ...rows.sort(([a = ''], [b = '']) => a.localeCompare(b))]);
}
