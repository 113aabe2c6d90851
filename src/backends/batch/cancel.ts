import type { Run } from '../../model/run.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { groupBy } from '../../text/groups.ts';
import { formatRanges } from '../../text/ranges.ts';
import { assignments, quote } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { rootScript, rootWord } from '../folder/root.ts';
import { markCancelled } from '../folder/sweeps.ts';
import functions from './cancel.sh?raw';
import type { Batch, Dialect } from './dialect.ts';

/** Keeps one word of a command line far below the 128 KiB that Linux allows. */
const TASKS_IN_A_WORD = 5000;

/** A job that was sent more than once. */
export interface Twins {
  /** The one to keep, unless another has taken the claim meanwhile. */
  keep: string;
  live: string[];
}

export function cancelFunctions({ prelude, arrays = '' }: Dialect): string {
  return prelude + arrays + compact(functions);
}

/** Each job gets its mark first, which keeps it from starting, and from starting again. */
export function cancelScript(batch: Batch, jobs: Run[]): string {
  const calls = [...groupBy(jobs, ({ id }) => sweepIdOf(id))].map(([id, parts]) => {
    const whole = parts.find(({ task }) => task === undefined);
    return `${siteLine(parts[0])}${whole ? wholeLines(batch.dialect, whole) : taskLines(id, parts)}mark sent\n`;
  });
  return preamble(batch) + calls.join('');
}

/** The claim is taken first, so that the twin being cancelled cannot be the one that has just started. */
export function cancelTwinsScript(batch: Batch, twins: Map<Run, Twins>): string {
  const calls = [...twins].map(
    ([job, { keep, live }]) =>
      `${siteLine(job)}claim ${rootWord(job)}/claims/${job.id} ${quote(keep)} && for twin in ${live.join(' ')}; do\n` +
      `[ "$twin" = "$owner" ] || (cancel_ids "$twin") >/dev/null 2>&1\ndone\n`,
  );
  return `${preamble(batch)}${calls.join('')}true`;
}

/** Takes tasks, by their native ids, out of the arrays that are still their sweep's. */
export function dequeueScript(batch: Batch, tasks: Map<Run, string[]>): string {
  const calls = [...tasks].map(([sweep, nativeIds]) => {
    const pairs = nativeIds.map((nativeId) => nativeId.split('_').map(Number) as [array: number, index: number]);
    const words = [...groupBy(pairs, ([array]) => array)].flatMap(([array, own]) => {
      const indices = own.map(([, index]) => index).sort((a, b) => a - b);
      return Array.from({ length: Math.ceil(indices.length / TASKS_IN_A_WORD) }, (_, part) =>
        quote(`${array}_[${formatRanges(indices.slice(part * TASKS_IN_A_WORD, (part + 1) * TASKS_IN_A_WORD))}]`),
      );
    });
    return `${siteLine(sweep)}dequeue ${sweep.id} ${words.join(' ')}\n`;
  });
  return preamble(batch) + calls.join('');
}

function wholeLines(dialect: Dialect, job: Run): string {
  const dir = `${rootWord(job)}/jobs/${job.id}`;
  // A job that never starts cannot remove its own secrets.
  const stop = job.spec.sweep ? `cancel_arrays ${job.id}\n` : `${dialect.cancelScript(job)}[ -e ${dir}/started ] || `;
  return `${markCancelled(job, rootWord(job))}${stop}rm -f ${dir}/secrets.sh\n`;
}

function taskLines(sweepId: string, tasks: Run[]): string {
  const lines = tasks.map(
    (task) => `${markCancelled(task, rootWord(task))}doom_task ${quote(task.placement?.nativeId ?? '')}\n`,
  );
  return `find_arrays ${sweepId}\ndoomed=\n${lines.join('')}cancel_ids $doomed\n`;
}

function preamble({ root, dialect }: Batch): string {
  return `${rootScript(root, undefined, {})}open_root\n${cancelFunctions(dialect)}${compact(claim)}`;
}

function siteLine({ placement }: Run): string {
  return assignments({ site: placement?.site });
}
