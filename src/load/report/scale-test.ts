import { usageError } from '../../job/errors.ts';
import { countOf } from '../../job/format.ts';
import { type Recording, type Stage, stageBit, type Trace } from './model.ts';

export interface Entries {
  path: string;
  entries: unknown[];
}

const DECISION = 'podSchedulingDecisionTimestamp';

const SAMPLED: [stage: Stage, key: string, defaultsToDecision?: true][] = [
  ['created', 'workloadCreatedTimestamp'],
  ['firstPodCreated', 'firstPodCreatedTimestamp'],
  ['lastPodCreated', 'lastPodCreatedTimestamp'],
  ['podGroupCreated', 'podGroupCreatedTimestamp'],
  ['scheduled', DECISION],
  ['volumeBound', 'firstPVCBindTimestamp', true],
  ['evicted', 'firstEvictionTimestamp', true],
];

const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|[+-]\d\d:?\d\d)$/i;

/** Joins the scale test's two files, by project and name. */
export function scaleTestRecording(submitted: Entries, sampled: Entries | undefined): Recording {
  const traces = new Map<string, Trace & { due: number }>();
  for (const entry of entriesOf(submitted)) {
    const due = entry.time('submitTimestamp') ?? entry.refuse('has no submitTimestamp');
    // A second `kubectl apply` under one name makes no second workload.
    if (traces.has(entry.key)) continue;
    const trace = { index: traces.size, name: entry.name, due, times: {}, clusterStages: 0 };
    traces.set(entry.key, { ...trace, outcome: 'accepted' });
  }
  let strangers = 0;
  for (const entry of sampled ? entriesOf(sampled) : []) {
    const trace = traces.get(entry.key);
    if (trace) addSample(trace, entry);
    else strangers++;
  }
  const all = [...traces.values()];
  const first = all.reduce((least, { due }) => Math.min(least, due), Number.POSITIVE_INFINITY);
  const repeats = submitted.entries.length - all.length;
  const has = (stage: Stage) => all.some(({ times }) => times[stage] !== undefined);
  const notes = [
    'The scale test records no failures and no replies, so the rate counts only up to its last submission.',
    !sampled && 'There is no sampled.json, so no stage was observed.',
    has('scheduled') && 'In the scale test, "scheduled" is the first decision on a pod, which may be "Unschedulable".',
    has('evicted') && 'In the scale test, "evicted" is the first eviction that a workload caused.',
    repeats > 0 && `Left out ${countOf(repeats, 'submission')} whose name had already been used.`,
    strangers > 0 && `Left out ${countOf(strangers, 'sampled workload')} that submitted.json does not list.`,
  ].filter((note) => note !== false);
  const submittingMs = all.reduce((most, { due }) => Math.max(most, due - first), 0);
  const unknown = { id: null, cluster: null, arrivals: null, throttling: null, clock: null };
  return { source: 'scale-test', ...unknown, submittingMs, notes, traces: all };
}

function addSample(trace: Trace, entry: Entry): void {
  const decision = entry.time(DECISION);
  if (!SAMPLED.some(([, key]) => entry.time(key) !== undefined)) entry.refuse(`has no time, such as ${DECISION}`);
  for (const [stage, key, defaultsToDecision] of SAMPLED) {
    const at = entry.time(key);
    // The sampler writes the decision's time for an event that it did not see.
    if (at === undefined || (defaultsToDecision && at === decision)) continue;
    trace.times[stage] ??= at;
    trace.clusterStages |= stageBit(stage);
  }
}

interface Entry {
  name: string;
  key: string;
  time(field: string): number | undefined;
  refuse(cause: string): never;
}

function* entriesOf({ path, entries }: Entries): Generator<Entry> {
  for (const [index, value] of entries.entries()) {
    const fields = (value ?? {}) as Record<string, unknown>;
    const refuse = (cause: string, fix = 'Correct it, or restore the file from a copy.'): never => {
      throw usageError(`Entry ${index + 1} of ${path} ${cause}.`, fix);
    };
    const text = (field: string): string => {
      const written = fields[field];
      return (typeof written === 'string' && written.trim()) || refuse(`has no ${field}`);
    };
    const time = (field: string): number | undefined => {
      const written = fields[field];
      if (written === undefined || written === null || written === '') return undefined;
      const fix = 'Write it with its time zone, like 2024-05-01T12:00:00+00:00.';
      return parseTime(String(written)) ?? refuse(`has ${JSON.stringify(written)} as its ${field}`, fix);
    };
    const name = text('jobName');
    yield { name, key: `${text('projectName')}/${name}`, time, refuse };
  }
}

/** `Date.parse` alone would guess at other forms, and read a time without a zone as local. */
function parseTime(text: string): number | undefined {
  const [, day, time, zone = ''] = TIME.exec(text.trim()) ?? [];
  const at = day ? Date.parse(`${day}T${time}${zone.toUpperCase()}`) : Number.NaN;
  return Number.isNaN(at) ? undefined : at;
}
