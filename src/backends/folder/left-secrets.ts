import { mostAttempts } from '../../model/attempts.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { isSweep, taskStatuses, tasksWhere } from '../../model/tasks.ts';
import { quote } from '../../text/shell-words.ts';
import { ask, compact } from '../../transport/shell.ts';
import type { Observation } from '../backend.ts';
import functions from './left-secrets.sh?raw';
import type { Root } from './root.ts';

/**
 * A job that was killed, or never started, could not remove its own secrets, nor the saved environment of its command.
 * The query that finds it over does.
 */
export async function removeLeftSecrets(
  root: Root,
  jobs: Run[],
  observations: Observation[],
  signal?: AbortSignal,
): Promise<void> {
  const lines = jobs.flatMap((job, index) => {
    const seen = observations[index] as Observation;
    const folder = (seen.placement ?? job.placement)?.root;
    if (!folder || isFinal(job.status.state)) return [];
    const dir = quote(`${folder}/jobs/${job.id}`);
    const own = isFinal(seen.status.state) && mayHaveLeft(job, seen.status) ? [`rm -f ${dir}/secrets*.sh\n`] : [];
    if (!isSweep(job)) return own;
    const before = taskStatuses(job);
    const tasks = tasksWhere(
      { spec: job.spec, status: seen.status },
      ({ state }, task) => isFinal(state) && state !== 'succeeded' && !isFinal((before.get(task) as Status).state),
    );
    return tasks.length ? [`clear_tasks ${dir} ${tasks.join(' ')}\n`, ...own] : own;
  });
  if (lines.length) await ask(await root.shell(), { script: `${compact(functions)}${lines.join('')}true`, signal });
}

function mayHaveLeft({ spec }: Run, { state, startedAt, logBytes }: Status): boolean {
  if (spec.secretNames.length > 0 || spec.secretsFrom) return true;
  // The log's length comes with the exit record, which a runner writes after it has tidied up.
  return !spec.sweep && Boolean(startedAt) && state !== 'succeeded' && (logBytes === undefined || !!mostAttempts(spec));
}
