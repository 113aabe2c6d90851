import { ownNameOf } from '../../model/native-name.ts';
import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import { isSweep, tasksWhere } from '../../model/tasks.ts';
import { type Section, sectionNamed } from '../../transport/shell.ts';
import type { Observation } from '../backend.ts';
import { parseReports, type Report, rootOutage } from '../folder/reports.ts';
import { judgeTasks } from '../folder/sweeps.ts';
import { type SchedulerView, WITHDRAWN } from '../folder/verdict.ts';
import { ArrayQueue, isCutIntoArrays, joinArrays, recordedArrays, unsentStatus } from './arrays.ts';
import { siteOf, type Twins } from './scripts.ts';
import { parseHistory, parseQueue, type Row } from './states.ts';

/** An sbatch that has not returned for this long is taken for dead. If it is not, the claim stops its job. */
const SENDING_SECONDS = 30;
/** The exit status of `timeout`. */
const TIMED_OUT = '124';

type Judge = (job: Run, report: Report, view: SchedulerView) => Status;

export interface Findings {
  observations: Observation[];
  twins: Twins[];
  /** Sweeps that were cancelled or withdrawn, of which an array has reached the queue since. */
  strays: Run[];
}

/** Reads the reply to `observeScript`. */
export async function readObservations(jobs: Run[], reply: Section[], judge: Judge): Promise<Findings> {
  const reports = parseReports(reply);
  const root = sectionNamed(reply, 'root')?.text;
  const sites = new Map([...new Set(jobs.map(siteOf))].map((site) => [site, readSite(reply, site)]));
  const twins: Twins[] = [];
  const strays: Run[] = [];
  const observe = async (job: Run): Promise<Observation> => {
    const report = reports.get(job.id) as Report;
    const { rowsByName, staleBecause, historyOutage } = sites.get(siteOf(job)) as Site;
    const isAbsent = (owner: string | undefined): boolean =>
      !staleBecause && (Boolean(owner) || report.now - (report.sendingSince ?? 0) >= SENDING_SECONDS);
    const rows = rowsOf(job, rowsByName, report.claim ?? job.placement?.nativeId);
    if (isSweep(job)) {
      const isCut = isCutIntoArrays(job.spec);
      const queue = isCut ? ArrayQueue.ofSweep(job.id, rowsByName) : ArrayQueue.ofArray(job, rows);
      if ((report.claim === WITHDRAWN || report.isCancelled || job.cancelSent) && queue.hasWaiting) strays.push(job);
      const arrays = isCut ? joinArrays(recordedArrays(reply, job.id), job.placement?.arrays, queue.arrays) : undefined;
      const first = arrays
        ? (arrays[0]?.nativeId ?? report.claim)
        : (report.claim ?? job.placement?.nativeId ?? queue.arrays[0]?.nativeId);
      const nativeId = report.claim === WITHDRAWN ? undefined : first;
      if (!nativeId) return { status: job.status, staleBecause, absent: isAbsent(report.claim) };
      if (!isCut) {
        // A task that has started may wait in an array of its own for its next attempt.
        const live = queue.holding(
          tasksWhere(job, ({ startedAt }, task) => !startedAt && !reports.get(`${job.id}.${task}`)?.claim),
        );
        if (live.some((array) => array !== nativeId)) twins.push({ job, keep: nativeId, live });
      }
      const placement = { root, ...job.placement, nativeId, arrays };
      const outage = rootOutage(job, report, { kind: 'gone' });
      if (outage)
        return { status: job.status, placement, staleBecause: outage, isOver: !staleBecause && !queue.arrays.length };
      const judgeTask = (task: Run, own: Report): Status =>
        (!own.claim && unsentStatus(task)) ||
        judge(
          { ...task, cancelRequested: task.cancelRequested || report.isCancelled },
          own,
          queue.viewOf(Number(task.task), own) ?? { kind: staleBecause ? 'unknown' : 'gone' },
        );
      return { ...(await judgeTasks({ ...job, placement }, reports, judgeTask)), placement, staleBecause };
    }
    const owner = report.claim ?? job.placement?.nativeId ?? rows[0]?.nativeId;
    const live = rows.filter(({ view }) => view.kind !== 'ended').map(({ nativeId }) => nativeId);
    if (owner && live.some((nativeId) => nativeId !== owner)) twins.push({ job, keep: owner, live });

    if (!owner || owner === WITHDRAWN) return { status: job.status, staleBecause, absent: isAbsent(owner) };
    const view = rows.find(({ nativeId }) => nativeId === owner)?.view ?? { kind: staleBecause ? 'unknown' : 'gone' };
    const placement = { root, ...job.placement, nativeId: owner };
    const outage = rootOutage(job, report, view);
    if (outage) return { status: job.status, placement, staleBecause: outage, isOver: true };
    const status = judge(job, report, view);
    // "Lost" is for good, and accounting may know better once it is back.
    if (status.state === 'lost' && historyOutage) return { status: job.status, placement, staleBecause: historyOutage };
    return { status, placement, staleBecause };
  };
  return { observations: await Promise.all(jobs.map(observe)), twins, strays };
}

/** Accounting has no path that tells a script from others of its name, so there its id must agree too. */
function rowsOf({ id, spec }: Run, rowsByName: Site['rowsByName'], nativeId: string | undefined): Row[] {
  const name = ownNameOf(spec);
  if (!name) return rowsByName.get(id) ?? [];
  const namesakes = rowsByName.get(name.split('|/')[0] as string) ?? [];
  return [...(rowsByName.get(`/${id}`) ?? []), ...namesakes.filter((row) => row.nativeId === nativeId)];
}

interface Site {
  /** The controller's rows come before those of accounting, and so win. */
  rowsByName: Map<string, Row[]>;
  staleBecause?: string;
  /** Set if the site has accounting, and that did not answer. */
  historyOutage?: string;
}

function readSite(reply: Section[], site: string): Site {
  const textOf = (name: string): string | undefined =>
    reply.find((section) => section.name === name && section.words[0] === site)?.text;
  const queue = textOf('queue');
  const rowsByName = new Map<string, Row[]>();
  if (queue === undefined) return { rowsByName, staleBecause: textOf('complaint')?.trim() || 'squeue did not answer.' };
  for (const row of [...parseQueue(queue), ...parseHistory(textOf('history') ?? '')]) {
    const rows = rowsByName.get(row.name);
    if (rows) rows.push(row);
    else rowsByName.set(row.name, [row]);
  }
  const failure = reply.find(({ name, words }) => name === 'nohistory' && words[0] === site)?.words[1];
  const isDown = failure === TIMED_OUT || (failure && /connect|timed out/i.test(textOf('history') ?? ''));
  return { rowsByName, historyOutage: isDown ? "Slurm's accounting does not answer." : undefined };
}
