import { join } from 'node:path';
import { type LedgerRecord, type PipelineRecord, stepsOf } from '../../model/pipeline.ts';
import type { Lookup } from '../../model/record.ts';
import { EXIT } from '../../model/status.ts';
import { type Job, type JobStep, toJob } from '../job.ts';
import { RUNS_FOLDER } from '../results/output-dir.ts';

/** As `toJob`, also for a pipeline. */
export function describe(ledger: Lookup, record: LedgerRecord): Job {
  if (record.kind !== 'pipeline') return toJob(ledger, record);
  const steps = stepsOf(ledger, record).map(
    ({ name, needs, isReused, because, record: own }): JobStep => ({
      ...{ name, needs, reused: isReused, because },
      job: toJob(ledger, own),
    }),
  );
  const jobs = steps.map(({ job }) => job);
  const own = steps.flatMap(({ job, reused }) => (reused ? [] : job));
  const times = (field: 'startedAt' | 'endedAt'): string[] => own.flatMap((job) => job[field] ?? []).sort();
  const stale = jobs.find((job) => job.stale);
  const standing = standingOf(record, steps);
  const { id, name, project, submittedAt } = record;
  return {
    ...{ id, name, project, submittedAt, steps, ...standing },
    cluster: [...new Set(jobs.flatMap(({ cluster }) => cluster.split(',')))].join(','),
    stale: stale !== undefined,
    staleBecause: stale?.staleBecause ?? null,
    gitCommit: jobs.at(-1)?.gitCommit ?? null,
    gitEdited: jobs.some(({ gitEdited }) => gitEdited),
    outputDir: pipelineDirOf(record),
    collected: jobs.every(({ collected }) => collected),
    lostResults: jobs.find(({ lostResults }) => lostResults)?.lostResults ?? null,
    removed: jobs.every(({ removed }) => removed),
    startedAt: times('startedAt')[0] ?? null,
    endedAt: standing.exitCode === null ? null : (times('endedAt').at(-1) ?? submittedAt),
    command: record.steps.map((step) => step.name).join(', '),
    params: jobs.at(-1)?.params ?? {},
    ...{ machine: null, nativeId: null, nativeName: null, remoteDir: null, attempt: 1, nodes: 1, interactive: false },
    ...{ ports: [], entrants: [], moves: false, stays: [], staysBecause: null, taskCount: 0, tasks: [] },
  };
}

/** It has a link to each step's results. */
export function pipelineDirOf({ project, id }: PipelineRecord): string {
  return join(project, RUNS_FOLDER, id);
}

/** The step that decides how a pipeline stands: while it goes on the first that is not over, and then the first to go wrong by itself. */
export function decidingStep(steps: JobStep[]): JobStep | undefined {
  const wrong = steps.filter(({ job }) => job.exitCode !== 0);
  return (
    wrong.find(({ job }) => job.exitCode === null) ?? wrong.find(({ job }) => job.reason !== 'dependency') ?? wrong[0]
  );
}

type Standing = Pick<Job, 'state' | 'reason' | 'waitReason' | 'exitCode' | 'detail'>;

function standingOf(record: PipelineRecord, steps: JobStep[]): Standing {
  const tally = `${steps.map(({ name, reused, job }) => `${name} ${reused ? 'reused' : job.state}`).join(', ')}.`;
  const over = { reason: null, waitReason: null, detail: tally };
  const deciding = decidingStep(steps)?.job;
  if (!deciding && steps.length < record.steps.length)
    return { ...over, state: 'lost', exitCode: EXIT.failure, detail: 'The record of a step is gone.' };
  if (!deciding) return { ...over, state: 'succeeded', exitCode: 0 };
  const { state, reason, waitReason, exitCode } = deciding;
  if (exitCode !== null) return { ...over, state, reason, exitCode };
  const hasStarted = steps.some(({ reused, job }) => !reused && job.startedAt);
  const held = steps.filter(({ job }) => job.exitCode === null && job.nativeId === null).map(({ name }) => name);
  const needsClient = held.length ? ` This machine must be on to send ${held.join(' and ')}.` : '';
  return { ...over, state: hasStarted ? 'running' : state, waitReason, exitCode, detail: tally + needsClient };
}

export function verdictText({ name, reused, because }: { name: string; reused?: unknown; because: string }): string {
  return `${name} ${reused ? 'is reused' : 'runs'}. ${because}`;
}
