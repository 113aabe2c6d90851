import { usageError } from '../../../errors.ts';
import { mostAttempts } from '../../../model/attempts.ts';
import type { SlurmCluster } from '../../../model/cluster.ts';
import { ownNameOf } from '../../../model/native-name.ts';
import { isSpread, runsOnce } from '../../../model/ranks.ts';
import type { Submission } from '../../../model/run.ts';
import { RUNNER_FILES } from '../../../runner/job-files.ts';
import { quote } from '../../../text/shell-words.ts';
import { isCutIntoArrays } from '../arrays.ts';
import { type Container, planContainer } from './container.ts';
import { type Entry, planEntry } from './entry.ts';
import { declaredOptions, headerOf, withHeader } from './header.ts';
import { filesOf, launcherWords } from './launcher.ts';
import { mayRequeue, signalForRunner } from './own-options.ts';
import { mergeGres, resourceOptions } from './resources.ts';

/** Variables that would change how sbatch behaves or where the job writes. */
const ALWAYS_OVERRULED = ['WAIT', 'ARRAY_INX', 'DEBUG'];
/** A script goes by these as it would under sbatch. */
const OVERRULED_IN_COMMANDS = ['OUTPUT', 'ERROR', 'INPUT', 'OPEN_MODE', 'REQUEUE', 'NO_REQUEUE'];
/** Variables that clash with an option of another name, so that the option alone does not beat them. */
const RIVALS: [RegExp, string[]][] = [
  [/^--(gres|gpus)/, ['GRES', 'GPUS', 'GPUS_PER_NODE', 'GPUS_PER_SOCKET', 'GPUS_PER_TASK']],
  [/^--mem(=|-per)/, ['MEM_PER_CPU', 'MEM_PER_GPU', 'MEM_PER_NODE']],
];

/** For a call whose script works out what the job waits for. */
export const DEPENDENCY = `\${dependency:+"--dependency=$dependency"}`;

export interface SbatchPlan {
  /** sbatch's arguments, as shell words that need `$dir`. */
  words: string[];
  /** Of those, the ones before the file that sbatch reads. */
  optionWords: string[];
  /** The first lines of that file, which hold a script's own directives. */
  header: string;
  entry?: Entry;
  /** The shell words that start the runner. */
  start: string[];
  /** The options in either place that say what the job needs, unquoted. */
  options: string[];
  /** What the job waits for. A sweep's words take it, and more, from variables that `send_array` sets. */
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
  const spreads = isSpread(job);
  const hasSteps = spreads || runsOnce(spec) || Boolean(container?.srunOptions);
  const dependency = dependencyOf(job, options);
  const declared = declaredOptions(spec, options);
  const header = headerOf(spec, declared);
  // Named by the native id, so that a twin does not write to it.
  const schedulerLog = `"$dir/scheduler-${spec.sweep ? '%A_%a' : '%j'}.log"`;
  const entry = planEntry(job, header, options);
  const isScript = spec.command.kind === 'script';
  const given = options.filter((word) => !declared.includes(word));
  const passed = given
    .filter((word) => !isDependency(word) && !(isComment(word) && spec.nativeName && !isScript))
    .map((word) => quote(hasSteps ? word : signalForRunner(word)));
  const isCut = isCutIntoArrays(spec);
  const optionWords = [
    '--parsable',
    ...(isCut ? ['--job-name="$name"', '--array="$array"'] : namingWords(job, options, declared)),
    ...ownArrayOption(job),
    ...(entry?.words ?? ['--chdir="$dir"', `--output=${schedulerLog}`]),
    ...(isScript ? [`--error=${schedulerLog}`, '--input=/dev/null'] : []),
    '--open-mode=append',
    ...(mostAttempts(spec) ? ['--requeue'] : mayRequeue(spec) ? [] : ['--no-requeue']),
    ...(job.after?.some(({ nativeIds }) => nativeIds) ? ['--kill-on-invalid-dep=yes'] : []),
    ...passed,
    ...rootMount(options),
    ...(isCut ? [DEPENDENCY] : dependency ? [quote(`--dependency=${dependency}`)] : []),
  ];
  const start = spec.sweep
    ? ['"$dir/sweep-task.sh"', '"$dir"', isCut ? '"$first"' : '0', 'array']
    : ['"$dir/runner.sh"', '"$dir"'];
  const rivals = RIVALS.flatMap(([option, names]) => (given.some((word) => option.test(word)) ? names : []));
  const overruled = [...ALWAYS_OVERRULED, ...(isScript ? [] : OVERRULED_IN_COMMANDS), ...rivals].map(
    (name) => `SBATCH_${name}`,
  );
  const launcher = launcherWords(job, container);
  const files = filesOf(job, launcher, container);
  if (isScript && !entry) {
    const first = spec.sweep ? 'sweep-task.sh' : 'runner.sh';
    files[first] = withHeader(header, files[first] ?? RUNNER_FILES['runner.sh']);
  }
  const words = [...optionWords, ...(entry ? [entry.file] : start)];
  return { words, optionWords, header, entry, start, options, dependency, overruled, files, container, launcher };
}

/** Shell text that defines `send`, which calls sbatch with these words and then its own. */
export function sendFunction({ overruled, entry }: Pick<SbatchPlan, 'overruled' | 'entry'>, words: string[]): string {
  return `send() { unset ${overruled.join(' ')}; sbatch ${words.join(' ')} "$@"${entry ? ' || close_entry' : ''}; }\n`;
}

/** sbatch's option for a script's own array, or for one task of it. */
function ownArrayOption({ spec: { sweep }, task }: Submission): string[] {
  if (!sweep?.array) return [];
  const { ids, only = ids } = sweep.array;
  return [`--array=${task ?? `${only}${sweep.maxParallel ? `%${sweep.maxParallel}` : ''}`}`];
}

function namingWords({ id, spec }: Submission, options: string[], declared: string[]): string[] {
  const name = ownNameOf(spec);
  if (!name) return [`--job-name=${id}`];
  const own = options.findLast(isComment)?.slice('--comment='.length);
  // Some sites read settings from a script's comment.
  const comment = own && spec.command.kind === 'script' ? [] : [`--comment=sortie:${id}${own ? ` ${own}` : ''}`];
  return [`--job-name=${name}`, ...comment].filter((word) => !declared.includes(word)).map(quote);
}

/** With this option of Pyxis, the runner itself starts in the container, and must see the root there. */
function rootMount(options: string[]): string[] {
  if (!options.some((word) => word.startsWith('--container-image='))) return [];
  const own = options.findLast((word) => word.startsWith('--container-mounts='));
  return [`${own ? quote(`${own},`) : '--container-mounts='}"$root:$root"`];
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
  if (own?.includes('?') && (added.length || (isCutIntoArrays(spec) && spec.sweep?.maxParallel)))
    throw usageError('Slurm cannot join a --dependency that has ? to --after or --max-parallel.', 'Use one of them.');
  return [own ?? [], added].flat().join(',');
}
