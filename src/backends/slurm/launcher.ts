import { mostAttempts } from '../../job/attempts.ts';
import { isSpread } from '../../job/ranks.ts';
import type { Submission } from '../../job/record.ts';
import { jobFiles } from '../../runner/job-files.ts';
import { compact } from '../../transport/shell.ts';
import { SWEEP_FILES } from '../folder/sweeps.ts';
import type { Container } from './container.ts';
import requeue from './requeue.sh?raw';
import { mayRequeue } from './requeue.ts';
import { cpusPerTask } from './resources.ts';
import { scriptExports, streamFunctions } from './streams.ts';
import task from './task.sh?raw';

/** Slurm's default time between TERM and KILL. */
const GRACE_SECONDS = 30;

export function filesOf(
  job: Submission,
  spreads: boolean,
  launcher: string,
  container: Container | undefined,
): Record<string, string> {
  const { command, timeSeconds, gpus } = job.spec;
  const isScript = command.kind === 'script';
  // Slurm rounds a script's limit up, and a variable may beat it.
  const isSlurmsLimit = isScript && command.declared?.timeSeconds === timeSeconds;
  const files = jobFiles(job, {
    nativeId: job.spec.sweep ? `\${SLURM_ARRAY_JOB_ID-}_\${SLURM_ARRAY_TASK_ID-}` : '$SLURM_JOB_ID',
    nodeFolder: spreads ? undefined : `"\${SLURM_TMPDIR:-\${TMPDIR:-/tmp}}"`,
    startsAttempts: true,
    // Whole minutes are left to Slurm, so that an administrator can still extend them.
    timeLimitSeconds: timeSeconds && timeSeconds % 60 && !isSlurmsLimit ? timeSeconds : undefined,
    graceSeconds: GRACE_SECONDS,
    schedulerKills: true,
    mayRequeue: mayRequeue(job.spec),
    onEachNode: launcher,
    inImage: container?.loginWrapper,
    functions:
      (container?.functions ?? '') +
      streamFunctions(job.spec) +
      (mostAttempts(job.spec) ? `whole_limit=${timeSeconds ?? 0}\n${compact(requeue)}` : ''),
    secretsAreFiles: true,
    nodes: spreads ? '"$SLURM_JOB_NUM_NODES"' : '1',
    gpus: gpus ? String(gpus.count) : '"$SLURM_GPUS_ON_NODE"',
    exports: isScript ? scriptExports(job.spec) : 'export SLURM_SUBMIT_DIR="$PWD" SLURM_EXPORT_ENV=ALL',
  });
  return { ...files, ...(spreads && { 'task.sh': task }), ...(job.spec.sweep && SWEEP_FILES) };
}

/** What goes before the command: srun for several ranks or for Pyxis, and then Apptainer. */
export function launcherWords(job: Submission, container: Container | undefined): string {
  const [spreads, cpus] = [isSpread(job), cpusPerTask(job.spec)];
  const spreading = '--kill-on-bad-exit=1 --label';
  const srun = [
    `srun --export=ALL ${spreads ? spreading : '--nodes=1 --ntasks=1'}`,
    // Slurm 22.05 and 23.02 do not pass this on to srun.
    cpus && `--cpus-per-task=${cpus}`,
    container?.srunOptions,
    spreads && 'sh "$dir/task.sh" "$dir/failed-$attempt"',
  ];
  return [...(spreads || container?.srunOptions ? srun : []), container?.wrapper].filter(Boolean).join(' ');
}
