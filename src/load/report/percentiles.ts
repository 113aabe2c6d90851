import { PERCENTS, type Percentiles } from './model.ts';

export function ascending(values: number[]): Float64Array {
  return Float64Array.from(values).sort();
}

/**
 * By nearest rank: the smallest value that `percent` of all are at or below, so always one that was measured.
 * `beyond` more values count as larger than any, and the result is `null` if it is one of them.
 */
export function percentile(sorted: Float64Array, percent: number, beyond = 0): number | null {
  return sorted[Math.ceil((percent * (sorted.length + beyond)) / 100) - 1] ?? null;
}

export function percentilesOf(values: number[]): Percentiles {
  const sorted = ascending(values);
  const at = (percent: number) => percentile(sorted, percent);
  return { p50Ms: at(PERCENTS.p50), p90Ms: at(PERCENTS.p90), p99Ms: at(PERCENTS.p99), maxMs: at(PERCENTS.max) };
}
