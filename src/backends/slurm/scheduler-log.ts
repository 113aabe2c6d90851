import type { Outcome } from '../folder/verdict.ts';

/** What slurmstepd last wrote to the job's output file about stopping it. The runner marks each new attempt there. */
export function loggedOutcome(schedulerLog = ''): Outcome | undefined {
  const attemptLog = schedulerLog.split(/^sortie: attempt \d+$/m).at(-1) ?? '';
  const last = attemptLog.split('\n').findLast((line) => /\*\*\* JOB |oom[-_]kill|Exceeded job memory/.test(line));
  if (!last || /REQUEUE/.test(last)) return undefined;
  if (/oom[-_]kill|Exceeded job memory/.test(attemptLog)) return 'oom';
  if (/TIME LIMIT/.test(last)) return 'timeout';
  if (/PREEMPTION/.test(last)) return 'preempted';
  return /NODE FAILURE/.test(last) ? 'node' : 'cancelled';
}
