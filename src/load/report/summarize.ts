import { countOf } from '../../text/format.ts';
import { groupBy } from '../../text/groups.ts';
import { latenciesOf } from './latencies.ts';
import type { ErrorGroup, Outcome, Recording, RunReport } from './model.ts';
import { stepsOf } from './steps.ts';

const SAMPLES_PER_KIND = 3;

export function summarize(dir: string, recording: Recording): RunReport {
  const { source, id, cluster, arrivals, submittingMs, throttling, clock, traces } = recording;
  const { workloads, stages, impossible } = latenciesOf(recording);
  const tally = (wanted: Outcome) => traces.reduce((sum, { outcome }) => sum + Number(outcome === wanted), 0);
  // The scale test lists only its successes.
  const ifRecorded = (outcome: Outcome) => (source === 'sortie' ? tally(outcome) : null);
  const accepted = tally('accepted');
  const start = traces.reduce((least, { due = least }) => Math.min(least, due), Number.POSITIVE_INFINITY);
  const notes = [...recording.notes];
  const unsuccessful = traces.filter(({ hasFailed }) => hasFailed).length;
  if (unsuccessful) notes.push(`${countOf(unsuccessful, 'workload')} finished with a failure.`);
  // N arrivals at a rate have only N - 1 pauses between them.
  const offeredMs = arrivals?.kind === 'rate' ? (accepted * 1000) / arrivals.perSecond : 0;
  if (!clock && traces.some(({ clusterStages }) => clusterStages))
    notes.push("The cluster's clock was not compared with the client's, so its times are not corrected.");
  if (impossible)
    notes.push(`Left out ${countOf(impossible, 'time')} from before the workload was due. Check the clocks.`);
  return {
    dir,
    source,
    id,
    cluster,
    arrivals,
    startedAt: Number.isFinite(start) ? new Date(start).toISOString() : null,
    count: traces.length,
    accepted,
    unsuccessful: source === 'sortie' ? unsuccessful : null,
    failed: ifRecorded('failed'),
    unanswered: ifRecorded('unanswered'),
    neverSent: ifRecorded('neverSent'),
    submittingMs,
    rate: submittingMs > 0 ? (accepted * 1000) / Math.max(submittingMs, offeredMs) : null,
    throttling,
    clock,
    stages,
    steps: stepsOf({ stages, workloads }),
    errors: errorsOf(recording),
    notes,
    workloads,
  };
}

function errorsOf({ id, traces }: Recording): ErrorGroup[] {
  const anyName = new RegExp(`${id}-\\d+`, 'g');
  const failures = traces.flatMap(({ name, error }) => (error ? { name, ...error } : []));
  const byCount = (one: { count: number }, other: { count: number }) => other.count - one.count;
  return Array.from(
    groupBy(failures, ({ kind }) => kind),
    ([kind, ofKind]) => {
      const alike = groupBy(ofKind, ({ name, message }) => message.replace(anyName, '').replaceAll(name, ''));
      const samples = Array.from(alike.values(), (same) => ({ message: same[0].message, count: same.length }));
      return { kind, count: ofKind.length, samples: samples.sort(byCount).slice(0, SAMPLES_PER_KIND) };
    },
  ).sort(byCount);
}
