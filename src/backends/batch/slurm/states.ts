import { splitId } from '../../../model/id.ts';
import type { Outcome, SchedulerView } from '../../folder/verdict.ts';
import type { Row } from '../dialect.ts';
import { explainPending } from './reasons.ts';

/** The name and the paths are free text, so they come last. Size 0 lifts squeue's cut at 20 characters. */
export const QUEUE_FIELDS =
  'JobArrayID:0|,State:0|,exit_code:0|,RestartCnt:0|,StartTime:0|,EndTime:0|,Reason:0|,Name:0|,WorkDir:0|,STDERR:0';
export const HISTORY_FIELDS = 'JobIDRaw,State,ExitCode,Start,End,JobName,WorkDir';

/** A heterogeneous job goes by its first component, which runs the script. */
const FIRST_COMPONENT = /^(\d+)\+0(?=\|)/;

const WAITING = ['PENDING', 'REQUEUED', 'REQUEUE_FED', 'EXPEDITING', 'REQUEUE_HOLD', 'RESV_DEL_HOLD', 'SPECIAL_EXIT'];

/** Any state that is in neither list counts as still going on. */
const ENDED = new Map<string, Outcome>([
  ['COMPLETED', 'completed'],
  ['FAILED', 'failed'],
  ['CANCELLED', 'cancelled'],
  ['TIMEOUT', 'timeout'],
  ['DEADLINE', 'timeout'],
  ['OUT_OF_MEMORY', 'oom'],
  ['PREEMPTED', 'preempted'],
  ['NODE_FAIL', 'node'],
  ['BOOT_FAIL', 'node'],
]);

export const ENDED_STATES = [...ENDED.keys()].join(',');

export function isWaiting(state: string): boolean {
  return WAITING.includes(state);
}

export function parseQueue(text: string): Row[] {
  return cellsOf(text, 8).map(([nativeId = '', state = '', code = '', restarts, , end, reason = '', ...name]) => ({
    nativeId,
    name: nameOrFolder(name.join('|')),
    view: isWaiting(state)
      ? { kind: 'queued', ...explainPending(reason), restarts: Number(restarts) || 0 }
      : viewOf(state, code, end, reason),
  }));
}

/** Accounting lags the controller, so only the ends that it reports are of use. */
export function parseHistory(text: string): Row[] {
  return cellsOf(text, 6)
    .map(([nativeId = '', state = '', code = '', , end, ...name]) => ({
      nativeId,
      name: nameOrFolder(name.join('|')),
      view: viewOf(state, code, end),
    }))
    .filter(({ view }) => view.kind === 'ended');
}

/**
 * A job with a name of its own is known by its folder: accounting seldom keeps comments, and some sites rewrite them.
 * A script works where the jobs that it submits do, so it is known by the file that Slurm's messages go to.
 */
function nameOrFolder(nameAndPaths: string): string {
  const [name = ''] = nameAndPaths.split('|/');
  const id = /\|\/.*\/jobs\/([a-z0-9-]+)(?:\|[^/]*|\/scheduler-[\w%]+\.log)?$/.exec(nameAndPaths)?.[1];
  // A sweep's arrays share its folder.
  return id && splitId(name).whole !== id ? `/${id}` : name;
}

function cellsOf(text: string, least: number): string[][] {
  return text
    .split('\n')
    .map((line) => line.trim().replace(FIRST_COMPONENT, '$1').split('|'))
    .filter((cells) => cells.length >= least && /^\d+(_\S+)?$/.test(cells[0] ?? ''));
}

function viewOf(stateText: string, code: string, end?: string, reason = ''): SchedulerView {
  const [state = ''] = stateText.split(' ');
  const outcome =
    state === 'CANCELLED' && reason.startsWith('Dependency') && reason !== 'Dependency'
      ? 'dependency'
      : ENDED.get(state);
  if (!outcome) return { kind: 'active', detail: state === 'RUNNING' ? undefined : `Slurm says ${state}.` };
  return {
    kind: 'ended',
    outcome,
    code: exitStatus(code),
    endedAt: Number(end) || undefined,
  };
}

/** `STATUS:SIGNAL`, or before Slurm 23.02 squeue's raw wait status. */
function exitStatus(text: string): number {
  const raw = Number(text);
  const [status = 0, signal = 0] = text.includes(':') ? text.split(':').map(Number) : [raw >> 8, raw & 0x7f];
  return signal ? 128 + signal : status;
}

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
