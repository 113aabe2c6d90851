import { mostAttempts } from '../../job/attempts.ts';
import type { SlurmCluster } from '../../job/cluster.ts';
import { usageError } from '../../job/errors.ts';
import type { Submission } from '../../job/record.ts';
import { quote } from '../../job/shell-words.ts';
import { type Container, planContainer } from './container.ts';
import { filesOf, launcherWords } from './launcher.ts';
import { mayRequeue } from './requeue.ts';
import { mergeGres, resourceOptions } from './resources.ts';
import { signalForRunner } from './signals.ts';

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
