import { partId } from '../../model/id.ts';
import { ownNameOf } from '../../model/native-name.ts';
import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import { isSweep, tasksWhere } from '../../model/tasks.ts';
import { groupBy } from '../../text/groups.ts';
import { type Section, sectionNamed } from '../../transport/shell.ts';
import type { Observation } from '../backend.ts';
import type { FolderOwner } from '../folder/parts.ts';
import { parseReports, type Report } from '../folder/reports.ts';
import { judgeTasks } from '../folder/sweeps.ts';
import { rootOutage, WITHDRAWN } from '../folder/verdict.ts';
import { ArrayQueue, isCutIntoArrays, joinArrays, recordedArrays, unsentStatus } from './arrays.ts';
import type { Twins } from './cancel.ts';
import type { Dialect, Listing, Row } from './dialect.ts';

/** A submit command that has not returned for this long is taken for dead. If it is not, the claim stops its job. */
const SENDING_SECONDS = 30;

/** What weighing finds in the queue that should not be there. */
export interface Findings {
  twins: Map<Run, Twins>;
  /** Sweeps that were cancelled or withdrawn, of which an array has reached the queue since. */
  strays: Set<Run>;
  /** The native ids of a sweep's tasks that still wait, though they can no longer start. */
  spent: Map<Run, string[]>;
}

/** Gives a function that weighs a job's folder against the queue, both from this reply. */
export function weighing(dialect: Dialect, reply: Section[], findings: Findings) {
  const reports = parseReports(reply);
  const root = sectionNamed(reply, 'root')?.text;
  const sites = new Map<string | undefined, Site>();
  return async (job: Run, judge: FolderOwner['judge']): Promise<Observation> => {
    const report = reports.get(job.id) as Report;
    const site = job.placement?.site;
    if (!sites.has(site)) sites.set(site, indexed(dialect.readQueue(reply, site)));
    const { rowsByName, staleBecause, historyOutage } = sites.get(site) as Site;
    const known = report.claim ?? job.placement?.nativeId;
    const rows = rowsOf(job, rowsByName, known);
    const unlisted = { kind: staleBecause ? 'unknown' : 'gone' } as const;
    const unplaced = (owner: string | undefined): Observation => {
      const isSettled = Boolean(owner) || report.now - (report.sendingSince ?? 0) >= SENDING_SECONDS;
      return { status: job.status, staleBecause, absent: !staleBecause && isSettled };
    };
    const noteTwins = (keep: string, live: string[]): unknown =>
      live.some((nativeId) => nativeId !== keep) && findings.twins.set(job, { keep, live });

    if (isSweep(job)) {
      const queue = new ArrayQueue(job, rowsByName, rows);
      if ((report.claim === WITHDRAWN || report.isCancelled || job.cancelSent) && queue.hasWaiting)
        findings.strays.add(job);
      const isCut = isCutIntoArrays(job.spec);
      const arrays = isCut ? joinArrays(recordedArrays(reply, job.id), job.placement?.arrays, queue.arrays) : undefined;
      const nativeId = arrays ? (arrays[0]?.nativeId ?? report.claim) : (known ?? queue.arrays[0]?.nativeId);
      if (!nativeId || report.claim === WITHDRAWN) return unplaced(report.claim);
      // A task that has started may wait in an array of its own for its next attempt.
      const isNew = ({ startedAt }: Status, task: number) => !startedAt && !reports.get(partId(job.id, task))?.claim;
      if (!isCut) noteTwins(nativeId, queue.holding(tasksWhere(job, isNew)));
      const placement = { root, ...job.placement, nativeId, arrays };
      const outage = rootOutage(job, report, { kind: 'gone' });
      if (outage)
        return { status: job.status, placement, staleBecause: outage, isOver: !staleBecause && !queue.arrays.length };
      const judgeTask = (task: Run, own: Report): Status =>
        (!own.claim && unsentStatus(dialect, task)) ||
        judge(task, own, queue.viewOf(Number(task.task), own) ?? unlisted);
      const seen = await judgeTasks({ ...job, placement }, reports, judgeTask);
      const isSpent = ({ state, startedAt }: Status): boolean => state === 'cancelled' && !startedAt;
      const spent = queue.waiting(tasksWhere({ spec: job.spec, status: seen.status }, isSpent));
      if (spent.length) findings.spent.set(job, spent);
      return { ...seen, placement, staleBecause };
    }

    const owner = known ?? rows[0]?.nativeId;
    const live = rows.filter(({ view }) => view.kind !== 'ended').map(({ nativeId }) => nativeId);
    if (owner) noteTwins(owner, live);
    if (!owner || owner === WITHDRAWN) return unplaced(owner);
    const view = rows.find(({ nativeId }) => nativeId === owner)?.view ?? unlisted;
    const placement = { root, ...job.placement, nativeId: owner };
    const outage = rootOutage(job, report, view);
    if (outage) return { status: job.status, placement, staleBecause: outage, isOver: true };
    const status = judge(job, report, view);
    // "Lost" is for good, and the history may know better once it is back.
    if (status.state === 'lost' && historyOutage) return { status: job.status, placement, staleBecause: historyOutage };
    return { status, placement, staleBecause };
  };
}

type Site = Listing & { rowsByName: Map<string, Row[]> };

function indexed(listing: Listing): Site {
  return { ...listing, rowsByName: groupBy(listing.rows, ({ name }) => name) };
}

/** A history has no path that tells a script from others of its name, so there its id must agree too. */
function rowsOf({ id, spec }: Run, rowsByName: Site['rowsByName'], nativeId: string | undefined): Row[] {
  const name = ownNameOf(spec);
  if (!name) return rowsByName.get(id) ?? [];
  const namesakes = rowsByName.get(name.split('|/')[0] as string) ?? [];
  return [...(rowsByName.get(`/${id}`) ?? []), ...namesakes.filter((row) => row.nativeId === nativeId)];
}
