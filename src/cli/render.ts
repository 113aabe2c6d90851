import { relative } from 'node:path';
import type { Job, Pulled } from '../index.ts';
import { leavesIn } from '../text/as-written.ts';
import { countOf, formatBytes, formatDuration } from '../text/format.ts';
import { type Colors, oneLine, table } from '../text/layout.ts';
import { movesFields } from './render-moves.ts';

/** What a job and a task have in common. */
type Standing = Pick<Job, 'state' | 'reason' | 'exitCode' | 'attempt'> & Partial<Pick<Job, 'stale' | 'lostResults'>>;

const SHOWN_PARAMETERS = 30;
const LONGEST_PARAMETER = 120;

const FAILURES: Record<NonNullable<Job['reason']>, string> = {
  exit: 'exit',
  timeout: 'time limit',
  oom: 'out of memory',
  preempted: 'preempted',
  node: 'node failure',
  image: 'image',
  dependency: 'dependency',
  rejected: 'never ran',
  setup: 'setup',
};

/** Such as `failed (exit 3)` or `running (stale)`. */
export function stateText({ state, reason, exitCode, stale, attempt, lostResults }: Standing): string {
  const remarks = [
    reason && (reason === 'exit' && !lostResults ? `exit ${exitCode}` : FAILURES[reason]),
    attempt > 1 && `attempt ${attempt}`,
    stale && 'stale',
    lostResults && 'results lost',
  ].filter(Boolean);
  return remarks.length ? `${state} (${remarks.join(', ')})` : state;
}

export function statePaint({ state, stale, lostResults }: Standing, colors: Colors): (text: string) => string {
  if (lostResults) return colors.red;
  if (state === 'succeeded') return colors.green;
  if (state === 'failed' || state === 'lost') return colors.red;
  return state === 'running' && !stale ? colors.cyan : colors.yellow;
}

/** One line of news about a job. */
export function headline(job: Job): string {
  const took = job.endedAt && job.startedAt ? ` after ${runTime(job)}` : '';
  return `${job.id}: ${stateText(job)} on ${whereText(job)}${took}.${job.detail ? ` ${job.detail}` : ''}`;
}

export function jobTable(jobs: Job[], colors: Colors): string {
  const rows = jobs.map((job) => [
    job.id,
    whereText(job),
    statePaint(job, colors)(stateText(job)),
    `${formatDuration((Date.now() - Date.parse(job.submittedAt)) / 1000)} ago`,
    runTime(job),
    oneLine((job.state === 'queued' || job.taskCount || job.steps.length) && job.detail ? job.detail : job.command, 70),
  ]);
  return table([['ID', 'CLUSTER', 'STATE', 'SUBMITTED', 'RAN', 'WHAT'].map(colors.bold), ...rows]);
}

export function entrantTable(entrants: Job['entrants'], colors: Colors): string {
  const rows = entrants.map(({ name, home, nativeId, state, stale, detail }) => [
    oneLine(home ? `${name} (home)` : name),
    nativeId ?? '',
    (state === 'refused' ? colors.red : colors.yellow)(stale ? `${state} (stale)` : state),
    oneLine(detail ?? ''),
  ]);
  return table([['ENTRANT', 'NATIVE ID', 'STATE', 'WHY'].map(colors.bold), ...rows]);
}

function stepTable(steps: Job['steps'], colors: Colors): string {
  const rows = steps.map(({ name, reused, because, job }) => [
    oneLine(name),
    job.id,
    whereText(job),
    statePaint(job, colors)(reused ? 'reused' : stateText(job)),
    oneLine((job.exitCode !== 0 && job.detail) || because),
  ]);
  return table([['STEP', 'JOB', 'CLUSTER', 'STATE', 'WHY'].map(colors.bold), ...rows]);
}

export function jobDetails(job: Job, colors: Colors, isWhole = false): string {
  const when = (time: string | null): string | null => time && new Date(time).toLocaleString('sv');
  const fields: [string, string | number | null][] = [
    [job.taskCount || job.steps.length ? 'Tally' : 'Why', job.detail],
    ['Stale', job.staleBecause],
    ['Lost', job.lostResults],
    ['Exit code', job.exitCode],
    ['Name', job.name],
    ['Cluster', whereText(job)],
    ['Native id', job.nativeId],
    ...movesFields(job),
    ['Command', job.steps.length ? null : job.command],
    ...parameterLines(job, isWhole).map((line, index): [string, string] => [index ? '' : 'Parameters', line]),
    ['Commit', job.gitEdited ? `${job.gitCommit} (edited)` : job.gitCommit],
    ['Submitted', when(job.submittedAt)],
    ['Started', when(job.startedAt)],
    ['Ended', when(job.endedAt)],
    ['Ran', runTime(job) || null],
    ['Folder', job.remoteDir],
    ['Outputs', job.outputDir],
  ];
  const rows = fields.flatMap(([label, value]) => (value === null ? [] : [[label, oneLine(String(value))]]));
  const entrants = job.entrants.length ? `\n${entrantTable(job.entrants, colors)}` : '';
  return (
    table([['Id', job.id], ['State', statePaint(job, colors)(stateText(job))], ...rows]) +
    entrants +
    (job.steps.length ? `\n${stepTable(job.steps, colors)}` : '')
  );
}

export function pulledText({ files, bytes, alreadyHome, outputDir }: Pulled): string {
  const where = relative(process.cwd(), outputDir) || '.';
  const before = alreadyHome ? `${countOf(alreadyHome, 'file')} already there` : '';
  if (!files.length)
    return before ? `Nothing new for ${where}: ${before}.` : `No outputs were downloaded. The log is in ${where}.`;
  return `Pulled ${countOf(files.length, 'file')} (${formatBytes(bytes)}) to ${where}${before && `; ${before}`}.`;
}

/** The task table has those that are swept. */
function parameterLines({ params, tasks }: Job, isWhole: boolean): string[] {
  const swept = tasks[0]?.params ?? {};
  const lines = leavesIn(params).flatMap(([key, json]) => (Object.hasOwn(swept, key) ? [] : `${key} = ${json}`));
  if (isWhole) return lines;
  const shown = lines.slice(0, SHOWN_PARAMETERS).map((line) => oneLine(line, LONGEST_PARAMETER));
  return shown.length < lines.length ? [...shown, `and ${lines.length - shown.length} more, which --all shows`] : shown;
}

function runTime({ startedAt, endedAt }: Job): string {
  return startedAt ? formatDuration(((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt)) / 1000) : '';
}

export function whereText({ cluster, machine }: Job): string {
  return machine && machine !== cluster ? `${cluster} (${machine})` : cluster;
}
