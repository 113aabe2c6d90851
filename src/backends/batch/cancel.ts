import type { Run } from '../../model/run.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { groupBy } from '../../text/groups.ts';
import { assignments, quote } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { rootScript, rootWord } from '../folder/root.ts';
import { markCancelled } from '../folder/sweeps.ts';
import functions from './cancel.sh?raw';
import type { Batch, Dialect } from './dialect.ts';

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
