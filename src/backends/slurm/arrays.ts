import type { Placement, Run, Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import { isArray, taskCount, taskIds } from '../../model/sweep.ts';
import { firstUnsent } from '../../model/tasks.ts';
import { parseRanges } from '../../text/ranges.ts';
import { assignments } from '../../text/shell-words.ts';
import { type Section, sectionNamed } from '../../transport/shell.ts';
import type { Report } from '../folder/reports.ts';
import type { SchedulerView } from '../folder/verdict.ts';
import { ownSite, parseSbatchAnswer } from './answers.ts';
import type { Row } from './states.ts';

type SlurmArray = NonNullable<Placement['arrays']>[number];

/** Whether sortie cuts the job into arrays. A script's own array goes whole or not at all, as any single job does. */
export function isCutIntoArrays(spec: JobSpec): boolean {
  return spec.sweep !== undefined && !isArray(spec);
}

/** sbatch's option for a script's own array, or for one task of it. */
export function ownArrayOption({ spec: { sweep }, task }: Submission): string[] {
  if (!sweep?.array) return [];
  const { ids, only = ids } = sweep.array;
  return [`--array=${task ?? `${only}${sweep.maxParallel ? `%${sweep.maxParallel}` : ''}`}`];
}

/** Why Slurm found an array invalid, from its `scontrol show config`. */
export function arrayLimitHint(spec: JobSpec, config: string): string | undefined {
  const [size, most] = [/MaxArraySize\s*=\s*(\d+)/, /max_array_tasks=(\d+)/].map((key) =>
    Number(key.exec(config)?.[1]),
  );
  const ids = taskIds(spec);
  const otherwise = 'or a --sweep, which may have any size.';
  if (size === 0) return 'Its MaxArraySize is 0, so it runs no arrays.';
  if (Number(ids.at(-1)) >= Number(size))
    return `Its MaxArraySize is ${size}, so the ids may go up to ${Number(size) - 1}. Use lower ids, ${otherwise}`;
  return ids.length > Number(most) ? `An array may have ${most} tasks there. Use fewer, ${otherwise}` : undefined;
}

/** Each array's indices start at 0, so its name says which tasks it holds. */
export function arrayName(id: string, { first, last }: Pick<SlurmArray, 'first' | 'last'>): string {
  return `${id}.${first}-${last}`;
}

/** Reads a sweep's `arrays` file from a reply. */
export function recordedArrays(reply: Section[], id: string): SlurmArray[] {
  const text = reply.find(({ name, words }) => name === 'arrays' && words[0] === id)?.text ?? '';
  return [...text.matchAll(/^(\d+) (\d+) (\d+)/gm)].map(([, first, last, nativeId = '']) => ({
    nativeId,
    first: Number(first),
    last: Number(last),
  }));
}

/** The Slurm cluster that took them, if it is not the login node's own. */
export function siteOfArrays(reply: Section[]): string | undefined {
  const site = /;(\S+)/.exec(sectionNamed(reply, 'arrays')?.text ?? '')?.[1];
  return site === ownSite(reply) ? undefined : site;
}

export function whyUnsent(reply: Section[]): string | undefined {
  const answer =
    sectionNamed(reply, 'answer')?.words[0] === '0' || sectionNamed(reply, 'busy')
      ? undefined
      : parseSbatchAnswer(reply);
  return answer && answer.kind !== 'accepted'
    ? answer.message.replace(/sbatch: (error: )?/g, '').replaceAll('\n', ' ')
    : undefined;
}

/** For a dry run: what `submit-arrays.sh` sets for the first call. */
export function arrayLines({ id, spec }: Submission, dependency: string): string {
  const last = taskCount(spec) - 1;
  const throttle = spec.sweep?.maxParallel ? `%${spec.sweep.maxParallel}` : '';
  const variables = assignments({
    name: arrayName(id, { first: 0, last }),
    array: `0-${last}${throttle}`,
    first: 0,
    dependency,
  });
  return `# If Slurm refuses an array of this size, the tasks go in several.\n${variables}`;
}

/** A sweep's part of the queue. */
export class ArrayQueue {
  /** Those that the queue shows, which may include one whose acceptance was never recorded. */
  readonly arrays: SlurmArray[] = [];
  /** A task has more than one row only if its array was sent twice. */
  private readonly rows = new Map<number, Row[]>();
  /** Tasks that were cancelled together while they waited share a row that no longer lists them. */
  private readonly remainders: { first: number; last: number; view: SchedulerView }[] = [];

  /** Finds the arrays that a sweep was cut into, by their names. */
  static ofSweep(id: string, rowsByName: Map<string, Row[]>): ArrayQueue {
    const queue = new ArrayQueue();
    for (const [name, rows] of rowsByName) {
      const [, first, last] = (name.startsWith(`${id}.`) && /^(\d+)-(\d+)$/.exec(name.slice(id.length + 1))) || [];
      if (first) queue.add(rows, Number(first), Number(last));
    }
    return queue;
  }

  /** The rows of a script's own array, whose indices are its tasks. */
  static ofArray({ spec }: Run, rows: Row[]): ArrayQueue {
    const queue = new ArrayQueue();
    queue.add(rows, 0, Number(taskIds(spec).at(-1)));
    return queue;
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
    const waiting = tasks.flatMap((task) => this.rows.get(task) ?? []).filter(({ view }) => view.kind === 'queued');
    return [...new Set(waiting.map(({ nativeId }) => nativeId.split('_')[0] as string))];
  }

  /** Whether Slurm still has a task that waits. */
  get hasWaiting(): boolean {
    const views = [...this.remainders, ...[...this.rows.values()].flat()].map(({ view }) => view);
    return views.some(({ kind }) => kind === 'queued');
  }

  viewOf(task: number, { claim }: Report): SchedulerView | undefined {
    const rows = this.rows.get(task) ?? [];
    const row = claim
      ? rows.find(({ nativeId }) => nativeId === claim)
      : (rows.find(({ view }) => view.kind !== 'ended') ?? rows[0]);
    return (row ?? (claim ? undefined : this.remainders.find(({ first, last }) => first <= task && task <= last)))
      ?.view;
  }
}

/** The arrays that follow one another from task 0, of all that are known. */
export function joinArrays(...sources: (SlurmArray[] | undefined)[]): SlurmArray[] {
  const byFirst = new Map(
    sources
      .flatMap((arrays) => arrays ?? [])
      .reverse()
      .map((array) => [array.first, array]),
  );
  const joined: SlurmArray[] = [];
  for (let array = byFirst.get(0); array; array = byFirst.get(array.last + 1)) joined.push(array);
  return joined;
}

/** The status of a task that Slurm has not been given yet. */
export function unsentStatus(task: Run): Status | undefined {
  if (Number(task.task) < (firstUnsent(task) ?? Number.POSITIVE_INFINITY)) return undefined;
  if (task.cancelRequested) return { state: 'cancelled', attempt: 1 };
  const why = task.placement?.unsentBecause;
  return { state: 'queued', attempt: 1, detail: `This machine has yet to send it.${why ? ` Slurm said: ${why}` : ''}` };
}
