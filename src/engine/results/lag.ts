import type { Backend } from '../../backends/backend.ts';
import type { RunRecord } from '../../model/record.ts';
import { isSweep } from '../../model/tasks.ts';

/**
 * Gives a test of whether a finished job's files may still be on their way to a lagging disk.
 * It goes by the cluster's clock if that is known. However wrong a clock is, the wait is no longer than the disk's lag.
 */
export function lagWindow(
  { supports: { lagSeconds } }: Backend,
  record: RunRecord,
  clusterNowMs?: number,
): () => boolean {
  const end = clusterNowMs ? record.status.endedAt : (record.endSeenAt ?? record.status.endedAt);
  // A sweep's tasks end before it does.
  const untold = isSweep(record) ? 0 : Number.POSITIVE_INFINITY;
  const sinceEndMs = end ? (clusterNowMs ?? Date.now()) - Date.parse(end) : untold;
  const deadline = performance.now() + lagSeconds * 1000 - Math.max(0, sinceEndMs);
  return () => performance.now() < deadline;
}
