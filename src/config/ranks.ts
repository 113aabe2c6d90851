import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../errors.ts';
import { hasRanks, isSpread, type Placed, rankLayout, taskOption } from '../model/ranks.ts';
import type { JobSpec } from '../model/spec.ts';
import { textsOf } from './command.ts';
import type { Config } from './config.ts';
import { findLaunches, jobLauncherIn, type Launches, nameOf, nodeLauncherIn, requireOneRun } from './launchers.ts';
import { type Layer, type Setting, stored } from './layers.ts';

const TASK_OPTION = /^(--)?(ntasks|n?tasks-per-node|ntasks-per-gpu)(=|$)/;

const RANK_KEYS = ['per_gpu', 'tasks_per_node', 'gpus', 'gpu_memory', 'nodes', 'sbatch', 'interactive'] as const;

type Asked = Pick<JobSpec, 'perGpu' | 'tasksPerNode'>;

export interface SettledRanks {
  fields: Asked & Pick<JobSpec, 'command' | 'sbatch' | 'startsSteps'>;
  notes: string[];
}

/** Decides how often the command starts. It reads the scripts that the command names. */
export function settleRanks(layers: Layer[], job: Placed, { project }: Config): SettledRanks {
  const launches = findLaunches(job.spec, join(project, job.spec.subfolder));
  const { asked, setting } = latestAsked(layers, job);
  // A default for every job yields to one that cannot follow it.
  const cannotFollow =
    job.spec.command.kind === 'script' ||
    (asked.perGpu && !job.spec.gpus && !job.spec.pod?.gpuMemoryBytes) ||
    nodeLauncherIn(launches) ||
    jobLauncherIn(launches);
  return settle(setting?.inherited && cannotFollow ? {} : asked, job, launches);
}

/** For a rerun, which has the earlier job's ranks unless `changed` gives others. */
export function settleRanksAgain(
  { cluster: oldCluster, spec: old }: Placed,
  changed: Layer,
  job: Placed,
  { project }: Config,
  hasNewFiles: boolean,
): SettledRanks {
  const { asked } = latestAsked(
    [{ per_gpu: stored(old.perGpu), tasks_per_node: stored(old.tasksPerNode) }, changed],
    job,
  );
  const { command, sbatch, subfolder } = job.spec;
  const isSame =
    !hasNewFiles &&
    job.cluster.name === oldCluster.name &&
    !RANK_KEYS.some((key) => changed[key]) &&
    isDeepStrictEqual(textsOf(command), textsOf(old.command));
  // The project's scripts may have changed since, so they are read only if the answer may differ.
  if (!isSame) return settle(asked, job, findLaunches(job.spec, join(project, subfolder)));
  return { fields: { ...asked, startsSteps: old.startsSteps, command, sbatch: sbatchFor(asked, sbatch) }, notes: [] };
}

function sbatchFor({ perGpu, tasksPerNode }: Asked, sbatch: string[]): string[] {
  return perGpu || tasksPerNode ? sbatch.filter((word) => !TASK_OPTION.test(word)) : sbatch;
}

/** `per_gpu`, `tasks_per_node` and sbatch's options for tasks are one setting, and the last layer with any decides. */
function latestAsked(layers: Layer[], { cluster }: Placed): { asked: Asked; setting?: Setting<unknown> } {
  let isPerGpuOff = false;
  for (const { per_gpu: perGpu, tasks_per_node: perNode, sbatch } of layers.toReversed()) {
    const option = cluster.type === 'slurm' && sbatch?.value.find(({ name }) => TASK_OPTION.test(name));
    isPerGpuOff ||= perGpu?.value === false;
    const [setting, rival] = [isPerGpuOff ? undefined : perGpu, perNode].filter((found) => found !== undefined);
    if (setting && (rival || option)) {
      const other = rival?.input.where ?? `--sbatch=--${option ? option.name : ''}`;
      throw setting.input.refuse(`${other} also sets the number of ranks.`, 'Give one of the two.');
    }
    if (setting) return { asked: perNode ? { tasksPerNode: perNode.value } : { perGpu: true }, setting };
    if (option) break;
  }
  return { asked: {} };
}

function settle({ perGpu, tasksPerNode }: Asked, { cluster, spec: given }: Placed, found: Launches): SettledRanks {
  const isAsked = perGpu || tasksPerNode;
  const sbatch = sbatchFor({ perGpu, tasksPerNode }, given.sbatch);
  const spec: JobSpec = { ...given, perGpu, tasksPerNode, sbatch, startsSteps: undefined };
  const job = { cluster, spec };
  if (isAsked) requireRanks(spec);

  let launches = found;
  const notes: string[] = [];
  const [program, next = '-'] = spec.command.kind === 'argv' ? spec.command.argv : [];
  if (spec.command.kind === 'argv' && program === 'srun' && !next.startsWith('-') && hasRanks(job)) {
    // A bare srun asks for just what sortie does.
    spec.command = { kind: 'argv', argv: spec.command.argv.slice(1) };
    const [outer, ...calls] = found.calls;
    launches = { ...found, calls: calls.map((call) => (call.under === outer ? { ...call, under: undefined } : call)) };
  }
  requireOneRun(job, launches);

  const launcher = jobLauncherIn(launches);
  // As in salloc, such tasks are for the steps that the user will start.
  const isAllocation = spec.interactive && taskOption(job) && (rankLayout(job).nodes ?? 1) === 1;
  const startsSteps = cluster.type === 'slurm' && isSpread(job) && (launcher || isAllocation) ? true : undefined;
  if (startsSteps && launcher) notes.push(`The command calls ${nameOf(launcher)}, so it runs once, on the first node.`);
  if (cluster.type === 'slurm' && /^#SBATCH /m.test(found.text))
    notes.push('The command names a file with #SBATCH lines. Those count only with --script FILE.');
  return { fields: { perGpu, tasksPerNode, sbatch, command: spec.command, startsSteps }, notes };
}

function requireRanks({ command, perGpu, gpus, pod }: JobSpec): void {
  const flag = perGpu ? '--per-gpu' : '--tasks-per-node';
  if (command.kind === 'script') {
    throw usageError(
      `${flag} cannot go with a batch script, which runs once and starts its own steps.`,
      `Give the script #SBATCH --ntasks-per-node and srun, or run its command with: ${flag}${perGpu ? '' : ' N'} -- python train.py`,
    );
  }
  if (perGpu && !gpus && !pod?.gpuMemoryBytes)
    throw usageError('--per-gpu needs the number of GPUs on a node.', 'Add --gpus N, or use --tasks-per-node N.');
}
