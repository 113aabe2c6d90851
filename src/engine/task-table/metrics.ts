import { join } from 'node:path';
import { savedMetrics } from '../../ledger/metrics.ts';
import { parseMetrics } from '../../model/metrics.ts';
import type { JobRecord } from '../../model/record.ts';
import { isArray } from '../../model/sweep.ts';
import { listIfAny } from '../../system/files.ts';
import { ifPresent, readTextFile, UnreadableFile } from '../../system/text-file.ts';
import { type Leaves, valuesFromLeaves } from '../../text/as-written.ts';
import { nameTasks } from '../../text/task-names.ts';
import type { Context } from '../context.ts';
import { outputDirOf } from '../results/output-dir.ts';
import type { Task } from './tasks.ts';

const FILE = 'metrics.json';
const MOST_BYTES = 1024 ** 2;

/** A string says what is wrong with the file. */
type Reading = Leaves | string;

/** Adds the metrics that are on this machine: those that a status query saved, or else the pulled copies. */
export function withMetrics(context: Context, sweep: JobRecord, tasks: Task[]): Task[] {
  const saved = savedMetrics(context.places.home, sweep.id);
  const folder = outputDirOf(sweep);
  const pulled = new Set(listIfAny(folder));
  const { subfolder } = sweep.spec;
  // An array's tasks share a folder, so only a file under a task's id is known to be that task's.
  const placeOf = (task: string): string[] => (isArray(sweep.spec) ? [subfolder, task] : [task, subfolder]);
  const pulledCopy = (task: string): Reading | undefined =>
    pulled.has(task) ? readCopy(join(folder, ...placeOf(task), FILE)) : undefined;
  const flawed = new Map<string, number[]>();
  const measured = tasks.map((task) => {
    const text = saved.get(task.index);
    const fromQuery = text === undefined ? undefined : parseMetrics(text);
    const reading = Array.isArray(fromQuery) ? fromQuery : (pulledCopy(String(task.index)) ?? fromQuery);
    if (typeof reading === 'string' && !flawed.get(reading)?.push(task.index)) flawed.set(reading, [task.index]);
    return { ...task, metrics: Array.isArray(reading) ? valuesFromLeaves(reading) : null };
  });
  for (const [flaw, indices] of flawed) context.note(`The ${FILE} of ${nameTasks(indices)} is left out: ${flaw}.`);
  return measured;
}

function readCopy(path: string): Reading | undefined {
  try {
    return ifPresent(() => parseMetrics(readTextFile(path, 'metrics', MOST_BYTES)));
  } catch (error) {
    if (error instanceof UnreadableFile) return error.why;
    throw error;
  }
}
