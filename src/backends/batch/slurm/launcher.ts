import { mostAttempts } from '../../../model/attempts.ts';
import { isSpread } from '../../../model/ranks.ts';
import type { Submission } from '../../../model/run.ts';
import { jobFiles } from '../../../runner/job-files.ts';
import { quote } from '../../../text/shell-words.ts';
import { compact } from '../../../transport/shell.ts';
import { SWEEP_FILES } from '../../folder/sweeps.ts';
import type { Container } from './container.ts';
import { mayRequeue, ownOptions, trapsOwnTerm } from './own-options.ts';
import ownRequeue from './own-requeue.sh?raw';
import requeue from './requeue.sh?raw';
import { cpusPerTask } from './resources.ts';
import scheduler from './scheduler.sh?raw';
import { scriptExports, streamFunctions } from './streams.ts';
import task from './task.sh?raw';

/** Slurm's default time between TERM and KILL. */
const GRACE_SECONDS = 30;

/** A task's place in its step, for the rendezvous. An image that is started with `--cleanenv` would not get it. */
const PLACE = ['NODEID', 'JOB_NUM_NODES', 'PROCID', 'LOCALID', 'NTASKS', 'STEP_TASKS_PER_NODE'];
const WITH_PLACE = `sh -c ${quote(
  `for name in ${PLACE.join(' ')}; do eval "export APPTAINERENV_SLURM_$name=\\"\\$SLURM_$name\\" SINGULARITYENV_SLURM_$name=\\"\\$SLURM_$name\\""; done; exec "$@"`,
)} sh`;

export function filesOf(job: Submission, launcher: string, container: Container | undefined): Record<string, string> {
  const spreads = isSpread(job);
  const { command, timeSeconds, gpus } = job.spec;
  const isScript = command.kind === 'script';
  // Slurm rounds a script's limit up, and a variable may beat it.
  const isSlurmsLimit = isScript && command.declared?.timeSeconds === timeSeconds;
  // Slurm may not run such a command again by itself, but the command may ask for that.
  const guardsRequeue = !container && !mayRequeue(job.spec) && !ownOptions(job.spec).includes('--no-requeue');
  const commandExports = `export SLURM_SUBMIT_DIR="$PWD" SLURM_EXPORT_ENV=ALL${guardsRequeue ? ` PATH="\${sortie_dir%/*}/${job.id}/bin:$PATH"` : ''}`;
  const files = jobFiles(job, {
    nativeId: job.spec.sweep ? `\${SLURM_ARRAY_JOB_ID-}_\${SLURM_ARRAY_TASK_ID-}` : '$SLURM_JOB_ID',
    nodeFolder: spreads ? undefined : `"\${SLURM_TMPDIR:-\${TMPDIR:-/tmp}}"`,
    startsAttempts: true,
    // Whole minutes are left to Slurm, so that an administrator can still extend them.
    timeLimitSeconds: timeSeconds && timeSeconds % 60 && !isSlurmsLimit ? timeSeconds : undefined,
    graceSeconds: GRACE_SECONDS,
    schedulerKills: true,
    warnsByTerm: trapsOwnTerm(job.spec),
    mayRequeue: mayRequeue(job.spec),
    onEachNode: launcher,
    inImage: container?.loginWrapper,
    functions:
      (container?.functions ?? '') +
      streamFunctions(job.spec) +
      compact(scheduler) +
      (mostAttempts(job.spec) ? `whole_limit=${timeSeconds ?? 0}\n${compact(requeue)}` : ''),
    secretsAreFiles: true,
    nodes: spreads ? '"$SLURM_JOB_NUM_NODES"' : '1',
    gpus: gpus ? String(gpus.count) : '"$SLURM_GPUS_ON_NODE"',
    exports: isScript ? scriptExports(job.spec) : commandExports,
  });
  return {
    ...files,
    ...(launcher && { 'task.sh': task }),
    ...(guardsRequeue && { 'bin/scontrol': ownRequeue }),
    ...(job.spec.sweep && SWEEP_FILES),
  };
}

/** What goes before the command: srun for several ranks or for Pyxis, then Apptainer, and `task.sh` inside either. */
export function launcherWords(job: Submission, container: Container | undefined): string {
  const [spreads, cpus] = [isSpread(job), cpusPerTask(job.spec)];
  if (!spreads && !container) return '';
  const srun = [
    `srun --export=ALL --input=all ${spreads ? '--kill-on-bad-exit=1 --wait=0 --label' : '--nodes=1 --ntasks=1'}`,
    // Slurm 22.05 and 23.02 do not pass this on to srun.
    cpus && `--cpus-per-task=${cpus}`,
    container?.srunOptions,
    container?.wrapper && WITH_PLACE,
  ];
  const supervisor = `sh "$dir/task.sh" "$dir" "$attempt" ${spreads ? 'several' : 'one'}`;
  return [...(spreads || container?.srunOptions ? srun : []), container?.wrapper, supervisor].filter(Boolean).join(' ');
}
