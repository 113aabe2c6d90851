import { symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { systemCode } from '../../errors.ts';
import { type PipelineRecord, type StepState, stepsOf } from '../../model/pipeline.ts';
import type { JobRecord } from '../../model/record.ts';
import { makeFolder } from '../../system/folders.ts';
import type { Context } from '../context.ts';
import { refreshed } from '../current.ts';
import { toJob } from '../job.ts';
import type { Listeners, Pulled } from '../results/fetch.ts';
import type { LogsRequest } from '../results/logs.ts';
import type { PullRequest } from '../results/pull.ts';
import { pipelineDirOf } from './describe.ts';

/** What is done to each step, whatever kind of job it is. */
type Verb<Request, Result> = (context: Context, job: JobRecord, request: Request) => Promise<Result>;

/** Waits for each step in turn, and downloads its results. The log of one that is reused is not given again. */
export async function waitForSteps(
  context: Context,
  pipeline: PipelineRecord,
  listeners: Listeners,
  wait: Verb<Listeners, unknown>,
): Promise<void> {
  const all = nothingPulled(pipeline);
  for (const step of stepsOf(context.ledger, pipeline)) {
    const onLog = step.isReused ? undefined : listeners.onLog;
    if (onLog) context.note(heading(context, step));
    const onPulled = (pulled: Pulled): void => addPulled(all, step, pulled);
    await wait(context, context.ledger.reread(step.record), { ...listeners, onLog, onPulled });
    linkResults(context, pipeline, step);
  }
  listeners.onPulled?.(all);
}

export async function stepLogs(
  context: Context,
  pipeline: PipelineRecord,
  request: LogsRequest,
  logs: Verb<LogsRequest, unknown>,
): Promise<void> {
  for (const step of stepsOf(context.ledger, pipeline)) {
    context.note(heading(context, step));
    await logs(context, context.ledger.reread(step.record), request);
  }
}

/** It passes over the steps that have not started, and those that `gc` has removed. */
export async function pullSteps(
  context: Context,
  pipeline: PipelineRecord,
  request: PullRequest,
  pull: Verb<PullRequest, Pulled>,
): Promise<Pulled> {
  const all = nothingPulled(pipeline);
  for (const step of stepsOf(context.ledger, pipeline)) {
    const { startedAt, removed } = toJob(context.ledger, await refreshed(context, step.record));
    if (!startedAt) continue;
    if (!removed) addPulled(all, step, await pull(context, context.ledger.reread(step.record), request));
    linkResults(context, pipeline, step);
  }
  return all;
}

function heading({ ledger }: Context, { name, id, record }: StepState): string {
  return `Step ${name}: ${id} on ${toJob(ledger, record).cluster}.`;
}

function nothingPulled(pipeline: PipelineRecord): Pulled {
  return { id: pipeline.id, outputDir: pipelineDirOf(pipeline), files: [], bytes: 0, alreadyHome: 0, left: [] };
}

function addPulled(all: Pulled, step: StepState, { files, bytes, alreadyHome, left, lost }: Pulled): void {
  all.files = all.files.concat(files.map((path) => `${linkName(step)}/${path}`));
  all.left = all.left.concat(left.map((file) => ({ ...file, path: `${linkName(step)}/${file.path}` })));
  all.bytes += bytes;
  all.alreadyHome += alreadyHome;
  all.lost ??= lost;
}

/** A table may have any name. */
function linkName({ name }: StepState): string {
  return name.replace(/^\.|^$|[/\0%]/g, (sign) => `%${Buffer.from(sign).toString('hex')}`);
}

function linkResults({ ledger }: Context, pipeline: PipelineRecord, step: StepState): void {
  const { outputDir, startedAt } = toJob(ledger, ledger.reread(step.record));
  if (!startedAt) return;
  const link = join(pipelineDirOf(pipeline), linkName(step));
  makeFolder(dirname(link));
  try {
    symlinkSync(relative(dirname(link), outputDir), link);
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
}
