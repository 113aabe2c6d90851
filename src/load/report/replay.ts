import { workloadName } from '../../model/load-plan.ts';
import { OBSERVED_STAGES } from '../../model/stages.ts';
import type { LoadEvent, LoadRun } from '../format.ts';
import { type Recording, stageBit, type Trace } from './model.ts';

/** The range of a `Date`. */
const LATEST_MS = 8.64e15;

type WorkloadEvent = Extract<LoadEvent, { index: number }>;

/** Folds a journal into one trace for each workload, so that memory does not grow with the number of events. */
export class Replay {
  /** Events of a known kind whose fields make no sense. */
  damaged = 0;
  /** Events and stages that only a newer sortie knows. */
  unknown = 0;
  private readonly traces: Trace[];
  /** The workloads that this process of the run has sent and not given up: a further `sending` is only a retry. */
  private readonly inFlight = new Set<number>();
  private readonly throttling = { count: 0, waitedMs: 0 };
  private clock: Recording['clock'] = null;
  private span: { from: number; to: number } | undefined;
  private earlierSpansMs = 0;

  constructor(private readonly run: LoadRun) {
    this.traces = Array.from({ length: run.count }, (_, index) => ({
      index,
      name: workloadName(run, index),
      outcome: 'neverSent',
      times: {},
      clusterStages: 0,
    }));
  }

  add(event: LoadEvent): void {
    const sound = isSound(event, this.traces.length);
    if (sound === undefined) this.unknown++;
    else if (!sound) this.damaged++;
    else if (event.event === 'clock') this.clock = { offsetMs: event.offsetMs, errorMs: event.errorMs };
    else if (event.event === 'resumed') {
      this.earlierSpansMs = this.submittingMs();
      this.span = undefined;
      this.inFlight.clear();
    } else if ('index' in event) this.apply(event, this.traces[event.index] as Trace);
  }

  recording(notes: string[]): Recording {
    const { run, traces, clock, throttling } = this;
    const cluster = typeof run.job.cluster.name === 'string' ? run.job.cluster.name : null;
    const about = { source: 'sortie', id: run.id, cluster, arrivals: run.arrivals ?? null } as const;
    return { ...about, submittingMs: this.submittingMs(), throttling, clock, notes, traces };
  }

  private apply(event: WorkloadEvent, trace: Trace): void {
    switch (event.event) {
      case 'sending':
        this.span ??= { from: event.at, to: event.at };
        this.extendSpan(event.at);
        if (trace.outcome === 'accepted' || this.inFlight.has(event.index)) return;
        this.inFlight.add(event.index);
        trace.outcome = 'unanswered';
        trace.due = event.due;
        trace.times.submitted = event.at;
        if (trace.error) trace.error = undefined;
        return;
      case 'accepted':
        if (trace.outcome === 'accepted') return;
        if (this.inFlight.delete(event.index)) this.extendSpan(event.at);
        trace.outcome = 'accepted';
        trace.nativeId = String(event.nativeId ?? '');
        if (trace.error) trace.error = undefined;
        if (!event.isFound) trace.times.accepted = event.at;
        return;
      case 'failed':
        if (trace.outcome === 'accepted') return;
        if (this.inFlight.delete(event.index)) this.extendSpan(event.at);
        trace.outcome = 'failed';
        trace.error = { kind: event.kind, message: String(event.message ?? '') };
        return;
      case 'throttled':
        this.throttling.count++;
        this.throttling.waitedMs += event.waitMs;
        return;
      case 'stage':
        if (trace.times[event.stage] !== undefined) return;
        trace.times[event.stage] = event.at;
        if (event.hasFailed) trace.hasFailed = true;
        if (event.clock === 'cluster') trace.clusterStages |= stageBit(event.stage);
    }
  }

  private extendSpan(at: number): void {
    if (this.span) this.span.to = Math.max(this.span.to, at);
  }

  private submittingMs(): number {
    return this.earlierSpansMs + (this.span ? this.span.to - this.span.from : 0);
  }
}

/** `undefined` for an event or a stage that only a newer sortie knows. */
function isSound(event: LoadEvent, count: number): boolean | undefined {
  const isTime = (time: number) => Number.isFinite(time) && Math.abs(time) <= LATEST_MS;
  const isKnown = ({ index, at }: WorkloadEvent) =>
    Number.isInteger(index) && index >= 0 && index < count && isTime(at);
  switch (event.event) {
    case 'sending':
      return isKnown(event) && isTime(event.due);
    case 'accepted':
      return isKnown(event);
    case 'failed':
      return isKnown(event) && typeof event.kind === 'string';
    case 'throttled':
      return isKnown(event) && isTime(event.waitMs);
    case 'stage':
      if (!OBSERVED_STAGES.includes(event.stage)) return undefined;
      return isKnown(event) && ['client', 'cluster'].includes(event.clock);
    case 'clock':
      return isTime(event.offsetMs) && isTime(event.errorMs);
    case 'resumed':
    case 'cleaned':
      return true;
  }
  // A kind that is added to the format must get a case.
  event satisfies never;
  return undefined;
}
