import { type Handoff, handoffsToStage, inheritanceOf, WORK } from '../../model/handoff.ts';
import { isRun, type JobRecord, type Lookup, type RunRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { isBetweenShards, taskViews } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';
import { isArray, taskIds } from '../../model/sweep.ts';
import { isSweep, sweepIdOf } from '../../model/tasks.ts';
import { groupBy } from '../../text/groups.ts';
import { lastWorkerOr, winnerOr } from '../race/entrants.ts';

/** One job folder that a handoff takes files from. */
export interface Part {
  /** The folder's name, which is its job's or task's id. */
  name: string;
  /** The subfolder that its files go to, if the handoff has one for each task. */
  task?: number;
}

/** The folders that one run gives to a handoff. */
export interface Origin {
  run: RunRecord;
  parts: Part[];
}

export interface Origins {
  origins: Origin[];
  /** The parts whose job never started, and so has left nothing. */
  unstarted: Part[];
}

/** The record that stands for a handoff's earlier job now. A next attempt goes on from the very run that it names. */
export function sourceOf(ledger: Lookup, handoff: Handoff): JobRecord | undefined {
  const record = ledger.related(handoff, handoff);
  return record && !handoff.continues ? winnerOr(ledger, record) : record;
}

/** Whether each task of the job has a folder of its own. */
export function hasTaskFolders(record: JobRecord): boolean {
  return isSweep(record) && !isArray(record.spec);
}

/** Where the files of a handoff are, by the ledger as it is. */
export function originsOf(ledger: Lookup, { spec }: Pick<Submission, 'spec'>, handoff: Handoff): Origins {
  const source = sourceOf(ledger, handoff);
  if (!source) return { origins: [], unstarted: [] };
  const views = new Map<string, (task: number) => JobRecord>();
  const taskOf = (sweep: JobRecord, task: number): JobRecord => {
    if (!views.has(sweep.id)) views.set(sweep.id, taskViews(ledger, sweep));
    return (views.get(sweep.id) as (task: number) => JobRecord)(task);
  };
  /** A resumed job that never started stands for the one that it was to resume. */
  const bearerOf = (record: JobRecord): JobRecord => {
    const own = handoff.into === WORK && hasNeverStarted(record) ? inheritanceOf(record) : undefined;
    const earlier = own && sourceOf(ledger, own);
    if (!earlier) return record;
    return bearerOf(own.isPerTask && record.task !== undefined ? taskOf(earlier, record.task) : earlier);
  };
  const tasks = hasTaskFolders(source) ? taskIds(handoff.isPerTask ? spec : source.spec) : [undefined];
  const parts = tasks.map((task) => {
    const record = bearerOf(task === undefined ? lastWorkerOr(ledger, source) : taskOf(source, task));
    // The tasks of an array share its folder.
    return { record, part: { name: isArray(record.spec) ? sweepIdOf(record.id) : record.id, task } };
  });
  const hasFolder = ({ record }: (typeof parts)[number]): boolean =>
    isRun(record) && !isBetweenShards(record) && !hasNeverStarted(record);
  const origins = [...groupBy(parts.filter(hasFolder), ({ record }) => sweepIdOf(record.id))].map(([id, own]) => {
    const { record } = own[0];
    const run = record.task === undefined ? record : ledger.related(record, { ...record, id, task: undefined });
    return { run: run as RunRecord, parts: own.map(({ part }) => part) };
  });
  return { origins, unstarted: parts.filter((each) => !hasFolder(each)).map(({ part }) => part) };
}

/** The runs whose files are staged for a job. */
export function stagedOrigins(ledger: Lookup, job: Submission): Origin[] {
  return handoffsToStage(job).flatMap((handoff) => originsOf(ledger, job, handoff).origins);
}

/** A job that is lost may have run all the same. */
function hasNeverStarted({ status: { state, startedAt, attempt } }: JobRecord): boolean {
  return isFinal(state) && !startedAt && attempt === 1 && state !== 'lost' && state !== 'succeeded';
}
