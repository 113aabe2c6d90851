import { tasksInArrayName } from '../../model/native-name.ts';
import type { Placement, Run } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import { isArray, positionOf, taskIds } from '../../model/sweep.ts';
import { isSent, positionsToSend } from '../../model/tasks.ts';
import { parseRanges } from '../../text/ranges.ts';
import type { Section } from '../../transport/shell.ts';
import type { Report } from '../folder/reports.ts';
import type { SchedulerView } from '../folder/verdict.ts';
import type { Dialect, Row } from './dialect.ts';

type SentArray = NonNullable<Placement['arrays']>[number];

/** Whether sortie cuts the job into arrays. A script's own array goes whole or not at all, as any single job does. */
export function isCutIntoArrays(spec: JobSpec): boolean {
  return spec.sweep !== undefined && !isArray(spec);
}

/** Reads a sweep's `arrays` file from a reply. */
export function recordedArrays(reply: Section[], id: string): SentArray[] {
  const text = reply.find(({ name, words }) => name === 'arrays' && words[0] === id)?.text ?? '';
  return [...text.matchAll(/^(\d+) (\d+) (\d+)/gm)].map(([, first, last, nativeId = '']) => ({
    nativeId,
    first: Number(first),
    last: Number(last),
  }));
}

/** A sweep's part of the queue. */
export class ArrayQueue {
  /** Those that the queue shows, which may include one whose acceptance was never recorded. */
  readonly arrays: SentArray[] = [];
  /** By position. A task has more than one row only if its array was sent twice. */
  private readonly rows = new Map<number, Row[]>();
  /** Tasks that were cancelled together while they waited share a row that no longer lists them. */
  private readonly remainders: { first: number; last: number; view: SchedulerView }[] = [];
  private readonly positionOf: (task: number) => number;

  /** The arrays that a sweep was cut into are found by their names. A script's own has `ownRows`, and its tasks as positions. */
  constructor({ id, spec }: Run, rowsByName: Map<string, Row[]>, ownRows: Row[]) {
    this.positionOf = (task) => (isArray(spec) ? task : positionOf(spec, task));
    if (isArray(spec)) this.add(ownRows, 0, Number(taskIds(spec).at(-1)));
    for (const [name, rows] of isArray(spec) ? [] : rowsByName) {
      const held = tasksInArrayName(id, name);
      if (held) this.add(rows, held.first, held.last);
    }
  }

  private add(rows: Row[], first: number, last: number): void {
    for (const row of rows) {
      const [nativeId = '', indices] = row.nativeId.split('_');
      if (!this.arrays.some((array) => array.first === first)) this.arrays.push({ nativeId, first, last });
      if (indices === undefined) this.remainders.push({ first, last, view: row.view });
      for (const index of parseRanges(indices, last - first + 1))
        this.rows.set(first + index, [
          ...(this.rows.get(first + index) ?? []),
          { ...row, nativeId: `${nativeId}_${index}` },
        ]);
    }
  }

  /** The ids of the arrays in which any of these tasks waits. */
  holding(tasks: number[]): string[] {
    return [...new Set(this.waiting(tasks).map((nativeId) => nativeId.split('_')[0] as string))];
  }

  /** The native ids under which these tasks wait. */
  waiting(tasks: number[]): string[] {
    const rows = tasks.flatMap((task) => this.rows.get(this.positionOf(task)) ?? []);
    return rows.flatMap(({ nativeId, view }) => (view.kind === 'queued' ? nativeId : []));
  }

  /** Whether the scheduler still has a task that waits. */
  get hasWaiting(): boolean {
    const views = [...this.remainders, ...[...this.rows.values()].flat()].map(({ view }) => view);
    return views.some(({ kind }) => kind === 'queued');
  }

  viewOf(task: number, { claim }: Report): SchedulerView | undefined {
    const position = this.positionOf(task);
    const rows = this.rows.get(position) ?? [];
    const row = claim
      ? rows.find(({ nativeId }) => nativeId === claim)
      : (rows.find(({ view }) => view.kind !== 'ended') ?? rows[0]);
    return (
      row ?? (claim ? undefined : this.remainders.find(({ first, last }) => first <= position && position <= last))
    )?.view;
  }
}

/** The arrays that follow one another from position 0, of all that are known. */
export function joinArrays(...sources: (SentArray[] | undefined)[]): SentArray[] {
  const byFirst = new Map(
    sources
      .flatMap((arrays) => arrays ?? [])
      .reverse()
      .map((array) => [array.first, array]),
  );
  const joined: SentArray[] = [];
  for (let array = byFirst.get(0); array; array = byFirst.get(array.last + 1)) joined.push(array);
  return joined;
}

/** The last array that has tasks to run. Those after it have been taken back, and so wait for no other. */
export function lastLiveArray(sweep: Run): SentArray | undefined {
  const positions = positionsToSend(sweep);
  return sweep.placement?.arrays?.findLast(({ first }) => first < positions);
}

/** The status of a task that the scheduler has not been given yet. */
export function unsentStatus(dialect: Dialect, task: Run): Status | undefined {
  if (isSent(task, Number(task.task))) return undefined;
  if (task.cancelRequested) return { state: 'cancelled', attempt: 1 };
  const why = task.placement?.unsentBecause;
  const detail = `This machine has yet to send it.${why ? ` ${dialect.name} said: ${why}` : ''}`;
  return {
    state: 'queued',
    attempt: 1,
    detail,
    waitReason: why && dialect.setbackIn(why) === 'limit' ? 'limit' : undefined,
  };
}
