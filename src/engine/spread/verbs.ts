import type { SpreadRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import type { Listeners, Pulled } from '../results/fetch.ts';
import type { LogsRequest } from '../results/logs.ts';
import type { PullRequest } from '../results/pull.ts';
import { stop } from '../stop.ts';
import type { Explanation } from '../why/explain.ts';

// Each is loaded only for a sweep on several clusters.

export async function waitForSpread(context: Context, sweep: SpreadRecord, listeners: Listeners): Promise<void> {
  return (await import('./wait.ts')).waitForSpread(context, sweep, listeners);
}

export async function spreadLogs(context: Context, sweep: SpreadRecord, request: LogsRequest): Promise<void> {
  return (await import('./logs.ts')).spreadLogs(context, sweep, request);
}

export async function pullSpread(context: Context, sweep: SpreadRecord, request: PullRequest): Promise<Pulled> {
  return (await import('./pull.ts')).pullSpread(context, sweep, request);
}

export function cancelSpread(context: Context, sweep: SpreadRecord): Promise<void> {
  return stop(context, [sweep]);
}

export async function explainSpread(context: Context, sweep: SpreadRecord): Promise<Explanation> {
  return (await import('./why.ts')).explainSpread(context, sweep);
}
