import type { SpreadRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import type { Listeners, Pulled } from '../results/fetch.ts';
import type { LogsRequest } from '../results/logs.ts';
import type { PullRequest } from '../results/pull.ts';
import type { Explanation } from '../why/explain.ts';

export async function waitForSpread(_context: Context, _sweep: SpreadRecord, _listeners: Listeners): Promise<void> {
  throw new Error('UNBUILT');
}
export async function spreadLogs(_context: Context, _sweep: SpreadRecord, _request: LogsRequest): Promise<void> {
  throw new Error('UNBUILT');
}
export async function pullSpread(_context: Context, _sweep: SpreadRecord, _request: PullRequest): Promise<Pulled> {
  throw new Error('UNBUILT');
}
export async function cancelSpread(_context: Context, _sweep: SpreadRecord): Promise<void> {
  throw new Error('UNBUILT');
}
export async function explainSpread(_context: Context, _sweep: SpreadRecord): Promise<Explanation> {
  throw new Error('UNBUILT');
}
