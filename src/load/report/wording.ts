import { countOf, formatDuration } from '../../text/format.ts';
import type { RunSummary, StageSummary } from './model.ts';

/** Phrases that the terminal and the page share. */

export const METHOD = 'Latencies count from when each workload was due. Percentiles are by nearest rank.';

export function formatMs(ms: number | null): string {
  if (ms === null) return '';
  if (ms < 1000) return `${Number(ms.toFixed(1))}ms`;
  if (ms < 100_000) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 2 : 1))}s`;
  return formatDuration(ms / 1000);
}

export function formatNumber(value: number): string {
  return value.toLocaleString('en-US');
}

export function formatRate(perSecond: number): string {
  return `${perSecond.toLocaleString('en-US', perSecond < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 })}/s`;
}

export function formatShare(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function describeRun({ source, id, cluster, count, arrivals }: RunSummary): string {
  const workloads = countOf(count, 'workload');
  if (source === 'scale-test') return `Run:ai scale test, ${workloads}`;
  return [`${id}${cluster ? ` on ${cluster}` : ''}`, workloads, describeArrivals(arrivals)].filter(Boolean).join(', ');
}

export function describeArrivals(arrivals: RunSummary['arrivals']): string | undefined {
  if (arrivals?.kind === 'concurrency') return `${arrivals.concurrency} at a time`;
  if (arrivals?.kind === 'rate')
    return `${Number(arrivals.perSecond.toPrecision(6))} a second${arrivals.burst ? `, ${arrivals.burst} at a time` : ''}`;
  if (arrivals?.kind === 'batches') return `batches of ${arrivals.size}, ${arrivals.delaySeconds}s apart`;
  return undefined;
}

export function describeClock({ clock, resolutionMs }: StageSummary): string {
  return clock ? `${clock}, ${formatMs(resolutionMs)}` : '';
}

/** The run's notes, and how to read its times on the cluster's clock. */
export function remarksOn({ clock, stages, notes }: RunSummary): string[] {
  if (!Object.values(stages).some((stage) => stage.clock && stage.clock !== 'client')) return notes;
  const rounding =
    "The cluster's times are whole seconds, so they read up to 1s low, and slightly negative ones count as 0. Shorter steps, and their shares, say little.";
  if (!clock) return [rounding, ...notes];
  const offset = `${formatMs(Math.abs(clock.offsetMs))} ${clock.offsetMs < 0 ? 'behind' : 'ahead'}`;
  return [rounding, `Its clock was ${offset}, to within ${formatMs(clock.errorMs)}. That is corrected for.`, ...notes];
}
