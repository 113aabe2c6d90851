import { mostAttempts } from '../../model/attempts.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { isSweep, taskStatuses, tasksWhere } from '../../model/tasks.ts';
import { lazy } from '../../text/lazy.ts';
import { quote } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import type { Observation, Repair } from '../backend.ts';
import functions from './left-secrets.sh?raw';
import { askRoot, type Root } from './root.ts';

/**
 * A job that was killed, or never started, could not remove its own secrets, nor the saved environment of its command.
 * An observation that finds it over gets a repair that does. All of these share one call.
 */
export function withSecretsRemoval(
  root: Root,
  jobs: Run[],
  observations: Observation[],
  signal?: AbortSignal,
): Observation[] {
  const lines = jobs.map((job, index) => removalOf(job, observations[index] as Observation));
  const run = lazy(async () => {
    await askRoot(root, `${compact(functions)}${lines.join('')}true`, signal);
    return undefined;
  });
  return observations.map((seen, index) =>
    lines[index] ? withRepair(seen, { what: 'remove the secrets that it left', run }) : seen,
  );
}

/** Adds a repair to an observation, to follow the one that it has. */
function withRepair(seen: Observation, next: Repair): Observation {
  const first = seen.repair;
  if (!first) return { ...seen, repair: next };
  const run = async (): Promise<Observation | undefined> => {
    const repaired = await first.run();
    return (await next.run()) ?? repaired;
  };
  return { ...seen, repair: { what: `${first.what}, and ${next.what}`, run } };
}

function removalOf(job: Run, seen: Observation): string {
  const folder = (seen.placement ?? job.placement)?.root;
  if (!folder || isFinal(job.status.state)) return '';
  const dir = quote(`${folder}/jobs/${job.id}`);
  const own = isFinal(seen.status.state) && mayHaveLeft(job, seen.status) ? `rm -f ${dir}/secrets*.sh\n` : '';
  if (!isSweep(job)) return own;
  const before = taskStatuses(job);
  const tasks = tasksWhere(
    { spec: job.spec, status: seen.status },
    ({ state }, task) => isFinal(state) && state !== 'succeeded' && !isFinal((before.get(task) as Status).state),
  );
  return tasks.length ? `clear_tasks ${dir} ${tasks.join(' ')}\n${own}` : own;
}

function mayHaveLeft({ spec }: Run, { state, startedAt, logBytes }: Status): boolean {
  if (spec.secretNames.length > 0 || spec.secretsFrom) return true;
  // The log's length comes with the exit record, which a runner writes after it has tidied up.
  return !spec.sweep && Boolean(startedAt) && state !== 'succeeded' && (logBytes === undefined || !!mostAttempts(spec));
}
