import type { JobRecord } from '../../job/record.ts';
import { quote } from '../../job/shell-words.ts';
import { isFinal, type Status } from '../../job/status.ts';
import { taskStatuses, tasksWhere } from '../../job/tasks.ts';
import { ask } from '../../transport/shell.ts';
import type { Observation } from '../backend.ts';
import type { Root } from './root.ts';

/** A job that was killed, or never started, could not remove its own secrets. The query that finds it over does. */
export async function removeLeftSecrets(
  root: Root,
  jobs: JobRecord[],
  observations: Observation[],
  signal?: AbortSignal,
): Promise<void> {
  const lines = jobs.flatMap((job, index) => {
    const { id, spec, status, placement } = job;
    const seen = observations[index] as Observation;
    const folder = (seen.placement ?? placement)?.root;
    if (!folder || !(spec.secretNames.length > 0 || spec.secretsFrom)) return [];
    const before = taskStatuses(job);
    const wasKilled = ({ state, reason, startedAt }: Status, task: number): boolean =>
      isFinal(state) &&
      !isFinal(before[task]?.state ?? state) &&
      Boolean(startedAt) &&
      state !== 'succeeded' &&
      reason !== 'exit';
    const ended = [
      ...tasksWhere({ spec, status: seen.status }, wasKilled).map((task) => `${id}.${task}`),
      ...(!isFinal(status.state) && isFinal(seen.status.state) ? [id] : []),
    ];
    return ended.map((name) => `rm -f ${quote(`${folder}/jobs/${name}`)}/secrets*.sh\n`);
  });
  if (lines.length) await ask(await root.shell(), { script: `${lines.join('')}true`, signal });
}
