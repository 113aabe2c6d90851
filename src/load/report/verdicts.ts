import { countOf } from '../../text/format.ts';
import { latenciesAt } from './latencies.ts';
import { PERCENTS, type RunReport, type Verdict } from './model.ts';
import { ascending, percentile } from './percentiles.ts';
import type { Comparison, Threshold, Total } from './thresholds.ts';
import { formatMs, formatNumber, formatRate } from './wording.ts';

type Reading = Pick<Verdict, 'value' | 'reason'>;

const HOLDS: Record<Comparison, (value: number, limit: number) => boolean> = {
  '>': (value, limit) => value > limit,
  '>=': (value, limit) => value >= limit,
  '<': (value, limit) => value < limit,
  '<=': (value, limit) => value <= limit,
};

/** A figure that is not known is a breach: a run must not pass because nothing was measured. */
export function judge(threshold: Threshold, run: RunReport): Verdict {
  const { value, reason } = 'total' in threshold ? readTotal(threshold.total, run) : readStage(threshold, run);
  const isBreached = value === null || HOLDS[threshold.comparison](value, threshold.limit);
  return { threshold: threshold.text, isBreached, value, reason };
}

function readTotal(total: Total, run: RunReport): Reading {
  const value = total === 'throttled' ? (run.throttling?.count ?? null) : run[total];
  if (value === null) return { value, reason: `${total} is not known for this run` };
  return { value, reason: `${total} is ${total === 'rate' ? formatRate(value) : formatNumber(value)}` };
}

function readStage({ stage, figure }: Exclude<Threshold, { total: Total }>, run: RunReport): Reading {
  const { count, missing } = run.stages[stage];
  // `evicted.count>0` asks for a run in which that stage is never observed.
  const isZeroAnAnswer = stage === 'evicted' && figure === 'count';
  if (count === 0 && !isZeroAnAnswer) return { value: null, reason: `${stage} was never observed` };
  if (figure === 'count' || figure === 'missing') {
    const value = run.stages[stage][figure];
    return { value, reason: `${stage}.${figure} is ${formatNumber(value)}` };
  }
  // Otherwise a scheduler that starts ten workloads at once and never the rest would look quick.
  const value = percentile(ascending(latenciesAt(run.workloads, stage)), PERCENTS[figure], missing);
  const stragglers = `${formatNumber(missing)} of ${countOf(count + missing, 'workload')}`;
  if (value === null) return { value, reason: `${stragglers} never reached ${stage}` };
  const caveat = missing ? `, counting as slowest the ${stragglers} that never reached it` : '';
  return { value, reason: `${stage}.${figure} is ${formatMs(value)}${caveat}` };
}
