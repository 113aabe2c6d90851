import { mostAttempts } from '../../job/attempts.ts';
import type { SlurmCluster } from '../../job/cluster.ts';
import { usageError } from '../../job/errors.ts';
import type { Submission } from '../../job/record.ts';
import { quote } from '../../job/shell-words.ts';
import type { JobSpec } from '../../job/spec.ts';
import { jobFiles } from '../../runner/job-files.ts';
import { compact } from '../../transport/shell.ts';
import { SWEEP_FILES } from '../folder/sweeps.ts';
import { type Container, planContainer } from './container.ts';
import { logCopyWord } from './log-copy.ts';
import requeue from './requeue.sh?raw';
import task from './task.sh?raw';

/** Slurm's default time between TERM and KILL. */
const GRACE_SECONDS = 30;
const MIB = 1024 ** 2;

/** Variables that would change how sbatch behaves or where the job writes. */
const ALWAYS_OVERRULED = [
  'WAIT',
  'ARRAY_INX',
  'OUTPUT',
  'ERROR',
  'INPUT',
  'OPEN_MODE',
  'REQUEUE',
  'NO_REQUEUE',
  'DEBUG',
];
/** Variables that clash with an option of another name, so that the option alone does not beat them. */
const RIVALS: [RegExp, string[]][] = [
  [/^--(gres|gpus)/, ['GRES', 'GPUS', 'GPUS_PER_NODE', 'GPUS_PER_SOCKET', 'GPUS_PER_TASK']],
  [/^--mem(=|-per)/, ['MEM_PER_CPU', 'MEM_PER_GPU', 'MEM_PER_NODE']],
];

export interface SbatchPlan {
  /** sbatch's arguments, as shell words that need `$dir`. */
  words: string[];
  /** Of those, the ones that say what the job needs, unquoted. */
  options: string[];
  /** What the job waits for. A sweep's words take it, and more, from variables that `submit-arrays.sh` sets. */
  dependency: string;
  /** The `SBATCH_` variables to unset first. */
  overruled: string[];
  files: Record<string, string>;
  container?: Container;
  /** The shell words that go before the command. */
  launcher: string;
}

export function planSbatch(cluster: SlurmCluster, job: Submission): SbatchPlan {
  const { spec } = job;
  const container = planContainer(cluster, job);
  const directives = spec.command.kind === 'script' ? spec.command.directives : [];
  const options = mergeGres([...directives, ...resourceOptions(cluster, spec), ...spec.sbatch]);
  const spreads = spec.command.kind !== 'script' && options.some((word) => /^--nodes=(?!1$)/.test(word));
  const hasSteps = spreads || spec.command.kind === 'script' || Boolean(container?.srunOptions);
  const dependency = dependencyOf(job, options);
  const passed = options
    .filter((word) => !isDependency(word) && !(spec.nativeName && isComment(word)))
    .map((word) => quote(hasSteps ? word : signalForRunner(word)));
  const words = [
    '--parsable',
    ...(spec.sweep ? ['--job-name="$name"', '--array="$array"'] : namingWords(job, options)),
    '--chdir="$dir"',
    // Named by the native id, so that a twin does not write to it.
    `--output="$dir/scheduler-${spec.sweep ? '%A_%a' : '%j'}.log"`,
    '--open-mode=append',
    ...(mostAttempts(spec) ? ['--requeue'] : mayRequeue(spec) ? [] : ['--no-requeue']),
    ...(job.after?.some(({ nativeIds }) => nativeIds) ? ['--kill-on-invalid-dep=yes'] : []),
    ...passed,
    ...(spec.sweep
      ? [`\${dependency:+"--dependency=$dependency"}`]
      : dependency
        ? [quote(`--dependency=${dependency}`)]
        : []),
    ...(spec.sweep ? ['"$dir/sweep-task.sh"', '"$dir"', '"$first"', 'array'] : ['"$dir/runner.sh"', '"$dir"']),
  ];
  const rivals = RIVALS.flatMap(([option, names]) => (options.some((word) => option.test(word)) ? names : []));
  const overruled = [...ALWAYS_OVERRULED, ...rivals].map((name) => `SBATCH_${name}`);
  const launcher = launcherWords(spreads, spec.cpus, container);
  return {
    words,
    options,
    dependency,
    overruled,
    files: filesOf(job, spreads, launcher, container),
    container,
    launcher,
  };
}

export function mayRequeue(spec: JobSpec): boolean {
  const own = ownOptions(spec).findLast((word) => /^--(no-)?requeue$/.test(word));
  if (mostAttempts(spec) && own === '--no-requeue')
    throw usageError(
      'On Slurm, --requeue and --retries work by requeueing the job.',
      "Take out sbatch's --no-requeue.",
    );
  return own === '--requeue' || mostAttempts(spec) !== undefined;
}

function namingWords({ id, spec: { nativeName } }: Submission, options: string[]): string[] {
  if (!nativeName) return [`--job-name=${id}`];
  // Slurm's filters take lists of names, with quotes.
  if (/[,|"']/.test(nativeName))
    throw usageError(`Slurm could not find a job named ${nativeName} again.`, 'Leave out commas, bars and quotes.');
  const own = options.findLast(isComment)?.slice('--comment='.length);
  return [`--job-name=${nativeName}`, `--comment=sortie:${id}${own ? ` ${own}` : ''}`].map(quote);
}

function isComment(word: string): boolean {
  return word.startsWith('--comment=');
}

function isDependency(word: string): boolean {
  return word.startsWith('--dependency=');
}

/** Only the last `--dependency` counts, so sortie's are joined to the user's own. */
function dependencyOf({ after = [], spec }: Submission, options: string[]): string {
  const own = options.findLast(isDependency)?.slice('--dependency='.length);
  const added = after.flatMap(({ isAnyEnd, nativeIds }) =>
    nativeIds ? `after${isAnyEnd ? 'any' : 'ok'}:${nativeIds.join(':')}` : [],
  );
  if (own?.includes('?') && (added.length || spec.sweep?.maxParallel))
    throw usageError('Slurm cannot join a --dependency that has ? to --after or --max-parallel.', 'Use one of them.');
  return [own ?? [], added].flat().join(',');
}

/** slurmstepd logs such a warning in the very words of a cancel. */
export function isWarnedByTerm(spec: JobSpec): boolean {
  return ownOptions(spec).some((word) => /^--signal=(\w+:)?((sig)?term|15)(@|$)/i.test(word));
}

function ownOptions({ command, sbatch }: JobSpec): string[] {
  return [...(command.kind === 'script' ? command.directives : []), ...sbatch];
}

/** Without `B`, Slurm signals only what srun started. The runner passes the signal on. */
function signalForRunner(word: string): string {
  return word.replace(/^--signal=(?:(R):)?(?![RB]*:)/i, (_, reservation = '') => `--signal=${reservation}B:`);
}

function resourceOptions(cluster: SlurmCluster, spec: JobSpec): string[] {
  const isScript = spec.command.kind === 'script';
  const option = (name: string, value: string | number | undefined): string[] => (value ? [`--${name}=${value}`] : []);
  // Without a node count, Slurm may spread a total of GPUs over several.
  const nodes = spec.nodes ?? (spec.gpus && cluster.gpuFlag === 'gpus' && !isScript ? 1 : undefined);
  return [
    ...option('partition', spec.queue),
    ...option('account', spec.account),
    ...option('nodes', nodes),
    ...option('ntasks-per-node', !isScript && (nodes ?? 1) > 1 ? 1 : undefined),
    ...option('cpus-per-task', spec.cpus && Math.ceil(spec.cpus)),
    ...option('time', spec.timeSeconds && slurmTime(spec.timeSeconds)),
    ...gpuOptions(cluster, spec),
    ...memoryOptions(cluster, spec),
  ];
}

function gpuOptions({ name, gpuFlag, gpuTypes }: SlurmCluster, { gpus, nodes = 1 }: JobSpec): string[] {
  if (!gpus) return [];
  if (!Number.isInteger(gpus.count)) throw usageError(`${name} gives out whole GPUs only.`, 'Ask for 1.');
  const type = gpus.type && (Object.hasOwn(gpuTypes, gpus.type) ? gpuTypes[gpus.type] : gpus.type);
  const typed = (count: number): string => (type ? `${type}:${count}` : `${count}`);
  switch (gpuFlag) {
    case 'gres':
      return [`--gres=gpu:${typed(gpus.count)}`];
    case 'gpus':
      return [`--gpus=${typed(gpus.count * nodes)}`];
    case 'gpus-per-node':
      return [`--gpus-per-node=${typed(gpus.count)}`];
    case 'constraint':
      return [`--gres=gpu:${gpus.count}`, ...(type ? [`--constraint=${type}`] : [])];
  }
}

function memoryOptions({ name, memoryFlag }: SlurmCluster, { memoryBytes, cpus = 1, gpus }: JobSpec): string[] {
  if (!memoryBytes || memoryFlag === 'none') return [];
  if (memoryFlag === 'mem-per-gpu' && !gpus) {
    throw usageError(`${name} gives memory per GPU, and the job has none.`, 'Add --gpus, or leave out --memory.');
  }
  const shares = memoryFlag === 'mem-per-cpu' ? Math.ceil(cpus) : memoryFlag === 'mem-per-gpu' ? (gpus?.count ?? 1) : 1;
  return [`--${memoryFlag}=${Math.ceil(memoryBytes / shares / MIB)}M`];
}

/** Only the last `--gres` counts, so a site's local disk would otherwise displace the GPUs. */
function mergeGres(options: string[]): string[] {
  const isGres = (word: string): boolean => word.startsWith('--gres=');
  const entries = options.filter(isGres).flatMap((word) => word.slice('--gres='.length).split(','));
  if (options.filter(isGres).length < 2) return options;
  const latest = new Map(entries.map((entry) => [entry.split(':')[0], entry]));
  return [...options.filter((word) => !isGres(word)), `--gres=${[...latest.values()].join(',')}`];
}

export function slurmTime(seconds: number): string {
  const minutes = Math.ceil(seconds / 60);
  const two = (value: number): string => String(value).padStart(2, '0');
  return `${Math.floor(minutes / 1440)}-${two(Math.floor(minutes / 60) % 24)}:${two(minutes % 60)}:00`;
}

function filesOf(
  job: Submission,
  spreads: boolean,
  launcher: string,
  container: Container | undefined,
): Record<string, string> {
  const { command, timeSeconds, gpus } = job.spec;
  const isScript = command.kind === 'script';
  const files = jobFiles(job, {
    nativeId: job.spec.sweep ? `\${SLURM_ARRAY_JOB_ID-}_\${SLURM_ARRAY_TASK_ID-}` : '$SLURM_JOB_ID',
    nodeFolder: spreads ? undefined : `"\${SLURM_TMPDIR:-\${TMPDIR:-/tmp}}"`,
    startsAttempts: true,
    // Whole minutes are left to Slurm, so that an administrator can still extend them.
    timeLimitSeconds: timeSeconds && timeSeconds % 60 ? timeSeconds : undefined,
    graceSeconds: GRACE_SECONDS,
    schedulerKills: true,
    mayRequeue: mayRequeue(job.spec),
    onEachNode: launcher,
    inImage: container?.loginWrapper,
    functions:
      (container?.functions ?? '') +
      (mostAttempts(job.spec) ? `whole_limit=${timeSeconds ?? 0}\n${compact(requeue)}` : ''),
    secretsAreFiles: true,
    nodes: isScript || spreads ? '"$SLURM_JOB_NUM_NODES"' : '1',
    gpus: gpus ? String(gpus.count) : '"$SLURM_GPUS_ON_NODE"',
    exports: 'export SLURM_SUBMIT_DIR="$PWD" SLURM_EXPORT_ENV=ALL',
    logCopy: logCopyWord(job.spec),
  });
  return { ...files, ...(spreads && { 'task.sh': task }), ...(job.spec.sweep && SWEEP_FILES) };
}

/** What goes before the command: srun for several nodes or for Pyxis, and then Apptainer. */
function launcherWords(spreads: boolean, cpus: number | undefined, container: Container | undefined): string {
  const spreading = '--ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --kill-on-bad-exit=1 --label';
  const srun = [
    `srun --export=ALL ${spreads ? spreading : '--nodes=1 --ntasks=1'}`,
    // Slurm 22.05 and 23.02 do not pass this on to srun.
    cpus && `--cpus-per-task=${Math.ceil(cpus)}`,
    container?.srunOptions,
    spreads && 'sh "$dir/task.sh" "$dir/failed-$attempt"',
  ];
  return [...(spreads || container?.srunOptions ? srun : []), container?.wrapper].filter(Boolean).join(' ');
}
