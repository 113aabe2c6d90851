import { mostAttempts } from '../model/attempts.ts';
import { CARRIED_FILE, carriedText } from '../model/carried.ts';
import { inheritanceOf } from '../model/handoff.ts';
import { gateSeconds, publicId } from '../model/race.ts';
import { provenByRunner, type Submission } from '../model/run.ts';
import type { JobSpec } from '../model/spec.ts';
import { isArray, taskCount, taskIds } from '../model/sweep.ts';
import { trimsTaskFolders, unpacksOnNode } from '../model/tasks.ts';
import { addingGlobs } from '../text/globs.ts';
import { assignments, expandingWord, quote } from '../text/shell-words.ts';
import { arrayExports } from './array.ts';
import arrayFolder from './array-folder.sh?raw';
import attempts from './attempts.sh?raw';
import claim from './claim.sh?raw';
import { chdirLine, commandWords, pointLine, scriptText, valueLines, writeParams } from './command.ts';
import dependencies from './dependencies.sh?raw';
import digest from './digest.sh?raw';
import enter from './enter.sh?raw';
import { environmentFiles, environmentHash } from './environment.ts';
import folder from './folder.sh?raw';
import { frameworkFiles } from './frameworks/index.ts';
import gate from './gate.sh?raw';
import { folderVariableLines, type HandoffRoots, inheritanceSettings } from './handoffs.ts';
import launch from './launch.sh?raw';
import log from './log.sh?raw';
import mend from './mend.sh?raw';
import nodeFolder from './node-folder.sh?raw';
import { searchStarts } from './output-globs.ts';
import { rankFiles, rendezvousLines, startLines } from './ranks.ts';
import rendezvous from './rendezvous.sh?raw';
import renew from './renew.sh?raw';
import runner from './runner.sh?raw';
import shellFunctions from './shell-functions.sh?raw';
import signalTargets from './signal-targets.awk?raw';
import signals from './signals.sh?raw';
import unpack from './unpack.sh?raw';
import workFolder from './work-folder.sh?raw';

/** The format of a job's folder and of the root around it. */
export const FOLDER_FORMAT = 1;

/** The same in every job's folder. Each job has its own copy, so a newer sortie never changes a queued job. */
export const RUNNER_FILES = {
  'runner.sh': runner,
  'launch.sh': rendezvous + launch,
  'shell-functions.sh': shellFunctions,
  'claim.sh': claim,
  'folder.sh': folder,
  'unpack.sh': digest + unpack,
  'renew.sh': renew,
  'mend.sh': mend,
  'gate.sh': gate,
  'attempts.sh': attempts,
  'dependencies.sh': dependencies,
  'work-folder.sh': workFolder,
  'node-folder.sh': nodeFolder,
  'array-folder.sh': arrayFolder,
  'log.sh': log,
  'signals.sh': `signal_targets=${quote(signalTargets)}\n${signals}`,
  'enter.sh': enter,
};

/** What a backend tells the runner. Fields that say "shell" are shell text, evaluated in the job. */
export interface RunnerSettings {
  /** A shell word: the scheduler's own id for the running job. */
  nativeId: string;
  /** The limit that the runner enforces, if the scheduler cannot. */
  timeLimitSeconds: number | undefined;
  /** The time between TERM and KILL. */
  graceSeconds: number;
  /** Whether the scheduler follows its own TERM with a KILL of every process. */
  schedulerKills?: boolean;
  /** Whether a script has asked the scheduler for TERM as its warning. */
  warnsByTerm?: boolean;
  mayRequeue: boolean;
  /** A shell word: a folder on the node's own disk, for a sweep's tasks. Without one, they use the job's folder. */
  nodeFolder?: string;
  /** Whether `functions` has `go_again`. Otherwise the scheduler starts further attempts, and counts them. */
  startsAttempts?: boolean;
  /** Whether a race's gate lies before the runner, as it does in a pod. */
  isPastGate?: boolean;
  /** Whether the log also goes to the runner's stdout. */
  echoesLog?: boolean;
  /** Shell words that start the command through `task.sh`: as each of srun's tasks, or in an image. */
  onEachNode: string;
  /** Shell words that start a command in the job's image on the login node, and functions that any of these words call. */
  inImage?: string;
  functions?: string;
  handoffRoots?: HandoffRoots;
  /** Whether lasting secrets are files in the root. In a pod they are variables already. */
  secretsAreFiles: boolean;
  /** Shell words: the number of nodes, and of GPUs on this one. */
  nodes: string;
  gpus: string;
  /** Shell lines that run just before the command's own environment is set. */
  exports: string;
}

/** The files that make one job out of the runner: its settings, command and record, and the user's script if there is one. */
export function jobFiles(job: Submission, settings: RunnerSettings): Record<string, string> {
  const { command } = job.spec;
  return {
    'job.sh': settingsFile(job, settings),
    'command.sh': commandFile(job, settings),
    [CARRIED_FILE]: carriedText(job),
    ...environmentFiles(job),
    ...rankFiles(job),
    ...frameworkFiles(job),
    ...(command.kind === 'script' && { script: scriptText(job.spec) }),
    ...(job.spec.sweep && { points: pointsFile(job.spec) }),
  };
}

function pointsFile(spec: JobSpec): string {
  return taskIds(spec)
    .map((task) => `${pointLine(spec, task)}\n`)
    .join('');
}

/** The variables that the job and its `prepare` command share. */
export function environmentLines({ env, paths }: JobSpec): string {
  const expanded = Object.entries(paths).map(([name, path]) => `export ${name}=${expandingWord(path)}\n`);
  return exportLines(env) + expanded.join('');
}

/** Exports just these of the secrets in the job folder `$1`. The dot keeps a value's last newlines. */
export function secretLines(names: string[]): string {
  return names
    .filter((name) => !SHELL_OWNED.test(name))
    .map((name) => `${name}=$(. "$1/secrets.sh" && printf %s. "$${name}") || exit\nexport ${name}="\${${name}%.}"\n`)
    .join('');
}

/** Under `--sync git` a job's folder is the whole repository, and the project may be a subfolder of it. */
export function projectPrefix({ spec, git }: Submission): string | undefined {
  return spec.sync === 'git' ? git?.prefix : undefined;
}

function settingsFile(job: Submission, settings: RunnerSettings): string {
  const { spec } = job;
  const isNamed = addingGlobs(spec.outputs).length > 0;
  const plain = assignments({
    format: FOLDER_FORMAT,
    id: job.id,
    prefix: projectPrefix(job),
    subfolder: spec.subfolder,
    environment: environmentHash(job),
    outputs: isNamed ? 'named' : spec.sync === 'none' ? 'none' : 'changed',
    time_limit: Math.ceil(settings.timeLimitSeconds ?? 0),
    grace: settings.graceSeconds,
    scheduler_kills: settings.schedulerKills,
    warns_by_term: settings.warnsByTerm,
    may_requeue: settings.mayRequeue,
    tasks: taskCount(spec),
    is_array: isArray(spec),
    trims: trimsTaskFolders(job),
    retries: spec.retries ?? 0,
    moves: job.entrant?.moves,
    attempts_before: job.entrant?.after,
    most_attempts: settings.startsAttempts || job.entrant?.moves ? (mostAttempts(spec) ?? 0) : 0,
    warn_signal: spec.requeue?.warnSignal,
    warn_before: spec.requeue?.warnSeconds ?? 0,
    dependencies: provenByRunner(job)
      .map(({ id, taskCount, taskIds = taskCount && `0-${taskCount - 1}` }) => (taskIds ? `${id}:${taskIds}` : id))
      .join(' '),
    any_end_of: job.after?.flatMap(({ id, isAnyEnd, nativeIds }) => (isAnyEnd && nativeIds ? id : [])).join(' '),
    disk_lag: 'diskLagSeconds' in job.cluster ? Math.ceil(job.cluster.diskLagSeconds) : 0,
    race_claim: job.entrant?.claim,
    gate_seconds: settings.isPastGate ? undefined : gateSeconds(job),
    inherits: inheritanceOf(job) !== undefined,
    echo_log: settings.echoesLog,
    in_image: settings.inImage,
    on_each_node: settings.onEachNode,
  });
  const named = isNamed ? `list_named_outputs() { list_existing ${searchStarts(spec.outputs)}; }\n` : '';
  const nodeFolder = (unpacksOnNode(job) && settings.nodeFolder) || "''";
  // All tasks share this file, and each goes by its folder's name.
  const task = spec.sweep ? `case \${dir##*/} in *.*) id=\${dir##*/} task=\${dir##*.} ;; *) task= ;; esac` : "task=''";
  return `${plain}${task}\nnode_folder=${nodeFolder}\nnative_id=${settings.nativeId}\n${named}${writeParams(spec)}${inheritanceSettings(job, settings.handoffRoots)}${settings.functions ?? ''}`;
}

function commandFile(job: Submission, settings: RunnerSettings): string {
  const { spec } = job;
  const environment = environmentHash(job);
  const inRepository = projectPrefix(job);
  const prefix = inRepository ? quote(`/${inRepository}`) : '';
  const subfolder = quote(`./${spec.subfolder}`);
  const identity = {
    SORTIE_JOB_ID: publicId(job),
    SORTIE_CLUSTER: job.cluster.name,
    ...(job.git && { GIT_COMMIT: job.git.commit }),
  };
  const lines = [
    `cd -P "$sortie_dir/work"${prefix} || sortie_fail "$(uname -n) cannot enter the job's folder"`,
    ...Object.entries(spec.links).map(([name, target]) => `sortie_link ${quote(name)} ${expandingWord(target)}`),
    environment && 'sortie_activate',
    spec.subfolder && `mkdir -p ${subfolder} && cd ${subfolder} || exit`,
    exportLines(identity),
    spec.sweep && `SORTIE_JOB_ID=${quote(publicId(job))}.\${sortie_dir##*.}`,
    arrayExports(job),
    ...folderVariableLines(job, settings.handoffRoots),
    'export SORTIE_PARAMS="$sortie_dir/params.json"',
    rendezvousLines(job, settings),
    settings.exports,
    ...(settings.secretsAreFiles ? (spec.secretsFrom ?? []).map((name) => `sortie_stored_secret ${quote(name)}`) : []),
    environmentLines(spec),
    spec.secretNames.length > 0 && '. "$sortie_dir/secrets.sh" || exit',
    spec.setup && `sortie_setup ${quote(spec.setup)}${spec.command.kind === 'script' ? ' </dev/null >&2' : ''}`,
    // `setup` may have put another Python first.
    spec.setup && environment && 'sortie_prefer_prepared',
    spec.command.kind === 'script' &&
      spec.command.prolog &&
      `sortie_setup ${quote(spec.command.prolog)} </dev/null >&2`,
    spec.sweep && '. "$sortie_dir/point.sh"',
    valueLines(spec),
    chdirLine(spec),
    startLines(job, settings, `sortie_launched\nsortie_exec ${commandWords(spec)}`),
  ];
  return lines.flatMap((line) => (line ? [line.endsWith('\n') ? line : `${line}\n`] : [])).join('');
}

/** Variables that a shell refuses to set, or rewrites, or is itself changed by. */
const SHELL_OWNED =
  /^(_|BASH(_[A-Z0-9_]+|OPTS|PID)?|COMP_WORDBREAKS|DIRSTACK|EPOCH(REALTIME|SECONDS)|E?UID|FUNCNAME|GROUPS|HISTCMD|IFS|LINENO|OPTIND|PIPESTATUS|PPID|S?RANDOM|SECONDS|SHELLOPTS|SHLVL|sortie_\w*)$/;

export function exportLines(variables: Record<string, string>): string {
  return Object.entries(variables)
    .map(([name, value]) =>
      SHELL_OWNED.test(name)
        ? `sortie_defer ${quote(quote(`${name}=${value}`))}\n`
        : `export ${name}=${quote(value)}\n`,
    )
    .join('');
}
