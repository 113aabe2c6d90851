import type { DryRun } from '../index.ts';
import { jsonOf, leavesIn } from '../text/as-written.ts';
import { countOf } from '../text/format.ts';
import { printable } from '../text/layout.ts';
import { nameTasks } from '../text/task-names.ts';

const LISTED_POINTS = 100;

/** A job's parameters and its sweep's points, as comments. Values are JSON, so that their types show. */
export function pointsText({ params, points, taskIds }: DryRun): string {
  const heading = `The sweep: ${countOf(points.length, 'point')}${points.length > LISTED_POINTS ? '. --json lists all; the first' : ''}`;
  const listed = points.slice(0, LISTED_POINTS).map((point, at) => {
    const assignments = leavesIn(point).map(([key, json]) => `${key}=${json}`);
    return `  ${taskIds[at]}: ${assignments.join(' ')}`;
  });
  const isArray = !Object.keys(points[0] ?? {}).length;
  const lines = [
    ...(Object.keys(params).length ? [`The parameters: ${jsonOf(params)}`] : []),
    ...(points.length ? (isArray ? [`The array: ${nameTasks(taskIds)}`] : [heading, ...listed]) : []),
  ];
  return lines.length ? `\n${lines.map((line) => `# ${printable(line)}\n`).join('')}` : '';
}
