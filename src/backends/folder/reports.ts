import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { isSweep, tasksWhere } from '../../model/tasks.ts';
import { formatRanges } from '../../text/ranges.ts';
import { compact, type Section, sectionNamed } from '../../transport/shell.ts';
import { CUT } from '../log-loss.ts';
import taskFolders from '../outputs/tasks.sh?raw';
import report from './report.sh?raw';
import { expandedAssignment, type Root, rootWord } from './root.ts';

/** What a job's files on the cluster say. Times are seconds on the cluster's clock. */
export interface Report {
  now: number;
  /** The whole root is out of sight, so the lack of files says nothing. */
  rootMissing?: boolean;
  /** The native id of the one job that may run the command, or `withdrawn`. */
  claim?: string;
  /** When a call to the scheduler began that has not returned. */
  sendingSince?: number;
  /** It has come to a race's gate. */
  waiting?: boolean;
  started?: { attempt: number; at: number };
  exit?: ExitRecord;
  /** The disk answers from a cache, so an exit record may be there though none shows. */
  isCached?: boolean;
  /** The attempts whose command failed while another could follow. */
  failures?: number[];
  /** How many attempts had been made when the claim passed to its present owner. */
  resubmittedAfter?: number;
  /** Of a job that moves: how many attempts had been made when this run last won the race for the next. */
  keptAfter?: number;
  /** Such a race's claim is another run's, so this one never starts again. */
  hasMoved?: boolean;
  /** Its exit record is the last, even if the scheduler starts it again. */
  isConcluded?: boolean;
  /** Its attempts save nothing, so the runner starts no other. */
  isGivenUp?: boolean;
  /** Some client has cancelled it. */
  isCancelled?: boolean;
  /** The end of what the scheduler itself wrote about the job. */
  schedulerLog?: string;
  /** A task's `metrics.json`. */
  metrics?: string;
}

export interface ExitRecord {
  attempt: number;
  code: number;
  /**
   * `exit`; why the runner stopped the command: `timeout`, `signal` or `setup`; what the scheduler did: `preempted` or `requeued`;
   * or why none ran: `gate`, `dependency` or `spent`.
   */
  cause: string;
  at: number;
  logBytes: number;
  isLogCut?: boolean;
}

export const REPORT_FUNCTION = compact(report);

/** Follows a `rootScript`. */
export function reportScript(root: Root, jobs: Run[]): string {
  const unplaced = jobs.some((job) => !job.placement?.root);
  const calls = jobs.map((job) => {
    const { id } = job;
    const ownRoot = rootWord(job);
    const open = isSweep(job) ? formatRanges(tasksWhere(job, ({ state }) => !isFinal(state))) : '';
    const tasks = open && ` $(cd ${ownRoot}/jobs 2>/dev/null && task_folders ${id} ${open})`;
    return tasks
      ? `for each in ${id}${tasks}; do report_job ${ownRoot} "$each"; done\n`
      : `report_job ${ownRoot} ${id}\n`;
  });
  const waiting = jobs.filter((job) => job.status.state === 'queued' || (isSweep(job) && !isFinal(job.status.state)));
  if (waiting.length)
    calls.push(`renew_waiting ${waiting.map((job) => `${rootWord(job)}/jobs/${job.id}/renew.sh`).join(' ')}\n`);
  const expand = unplaced ? expandedAssignment('root', root.template) : '';
  return `${REPORT_FUNCTION}${jobs.some(isSweep) ? compact(taskFolders) : ''}${expand}open_root\nmark root\nprintf %s "$root"\nmark now "$(date +%s)"\n${calls.join('')}`;
}

export function parseReports(sections: Section[]): Map<string, Report> {
  const now = Number(sectionNamed(sections, 'now')?.words[0]);
  const reports = new Map<string, Report>();
  let report: Report = { now };
  for (const { name, words, text } of sections) {
    const [first = 0, second = 0, , fourth = 0, fifth = 0] = words.map(Number);
    if (name === 'job') {
      report = { now };
      reports.set(words[0] ?? '', report);
    } else if (name === 'noroot') report.rootMissing = true;
    else if (name === 'claim') report.claim = words[0];
    else if (name === 'sending') report.sendingSince = first;
    else if (name === 'failed') report.failures = [...(report.failures ?? []), first];
    else if (name === 'resubmitted') report.resubmittedAfter = first;
    else if (name === 'kept') report.keptAfter = Math.max(first, report.keptAfter ?? 0);
    else if (name === 'moved') report.hasMoved = true;
    else if (name === 'cancelled') report.isCancelled = true;
    else if (name === 'cached') report.isCached = true;
    else if (name === 'concluded') report.isConcluded = true;
    else if (name === 'given-up') report.isGivenUp = true;
    else if (name === 'waiting') report.waiting = true;
    else if (name === 'started' && second > 0) report.started = { attempt: first, at: second };
    else if (name === 'exit' && fourth > 0) {
      report.exit = { attempt: first, code: second, cause: words[2] ?? '', at: fourth, logBytes: fifth };
      if (words[5] === CUT) report.exit.isLogCut = true;
    } else if (name === 'metrics') report.metrics = text;
    else if (name === 'scheduler') report.schedulerLog = text;
  }
  // The exit record of an earlier owner says nothing of this one.
  for (const each of reports.values())
    if (each.exit && each.exit.attempt <= (each.resubmittedAfter ?? 0)) each.exit = undefined;
  return reports;
}
