import type { SampledEvent, SampledTimes } from '../../model/stages.ts';
import { countOf } from '../../text/format.ts';
import { type Entries, entriesOf, isFromOriginal, measuredIn, submissionTime } from '../entries.ts';
import { type Recording, type Stage, stageBit, type Trace } from './model.ts';

const SAMPLED: [Stage, SampledEvent][] = [
  ['created', 'workloadCreated'],
  ['firstPodCreated', 'firstPodCreated'],
  ['lastPodCreated', 'lastPodCreated'],
  ['podGroupCreated', 'podGroupCreated'],
  ['scheduled', 'podSchedulingDecision'],
  ['volumeBound', 'firstPVCBind'],
  ['evicted', 'firstEviction'],
];

/** Joins the scale test's two files, by project and name. */
export function scaleTestRecording(submitted: Entries, sampled: Entries | undefined): Recording {
  const traces = new Map<string, Trace & { due: number }>();
  for (const entry of entriesOf(submitted)) {
    const due = submissionTime(entry);
    // A second `kubectl apply` under one name makes no second workload.
    if (traces.has(entry.key)) continue;
    const trace = { index: traces.size, name: entry.name, due, times: {}, clusterStages: 0 };
    traces.set(entry.key, { ...trace, outcome: 'accepted' });
  }
  let strangers = 0;
  let mayBeUnschedulable = false;
  for (const entry of sampled ? entriesOf(sampled) : []) {
    const trace = traces.get(entry.key);
    mayBeUnschedulable ||= isFromOriginal(entry);
    if (trace) addSample(trace, measuredIn(entry));
    else strangers++;
  }
  const all = [...traces.values()];
  const first = all.reduce((least, { due }) => Math.min(least, due), Number.POSITIVE_INFINITY);
  const repeats = submitted.entries.length - all.length;
  const has = (stage: Stage) => all.some(({ times }) => times[stage] !== undefined);
  const notes = [
    'The scale test records no failures and no replies, so the rate counts only up to its last submission.',
    !sampled && 'There is no sampled.json, so no stage was observed.',
    has('scheduled') &&
      mayBeUnschedulable &&
      'In the scale test, "scheduled" is the first decision on a pod, which may be "Unschedulable".',
    has('evicted') && 'In the scale test, "evicted" is the first eviction that a workload caused.',
    repeats > 0 && `Left out ${countOf(repeats, 'submission')} whose name had already been used.`,
    strangers > 0 && `Left out ${countOf(strangers, 'sampled workload')} that submitted.json does not list.`,
  ].filter((note) => note !== false);
  const submittingMs = all.reduce((most, { due }) => Math.max(most, due - first), 0);
  const unknown = { id: null, cluster: null, arrivals: null, throttling: null, clock: null };
  return { source: 'scale-test', ...unknown, submittingMs, notes, traces: all };
}

/** Gives a run of sortie the stages that its watch did not see. An eviction in a sample is another workload's. */
export function addSamples({ traces }: Recording, sampled: Entries): void {
  const byName = new Map(traces.map((trace) => [trace.name, trace]));
  for (const entry of entriesOf(sampled)) {
    const trace = byName.get(entry.name);
    if (trace) addSample(trace, { ...measuredIn(entry), firstEviction: undefined });
  }
}

function addSample(trace: Trace, times: SampledTimes): void {
  for (const [stage, event] of SAMPLED) {
    if (times[event] === undefined || trace.times[stage] !== undefined) continue;
    trace.times[stage] = times[event];
    trace.clusterStages |= stageBit(stage);
  }
}
