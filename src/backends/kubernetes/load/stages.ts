import { type LoadPlan, workloadIn } from '../../../model/load-plan.ts';
import type { ObservedStage } from '../../../model/stages.ts';
import type { Change } from '../../../transport/kube/watch.ts';
import type { Spectator } from '../../load/driver.ts';
import { QUEUE_LABEL } from '../manifest.ts';
import { conditionOf, isOver, type KubeJob, type Metadata, type Pod, startOf, stateOf } from '../objects.ts';

type Found = { metadata: Metadata };

/** A change that arrives this much later after its recorded time than the promptest did was held up on its way. */
const LATE_MS = 2500;
/** The kinds of these groups tell of their own end. Of any other, the first pod's end is all that is known. */
const WITH_OWN_END = /^(batch|kubeflow\.org)\//;

/** Turns changes of objects into stages. A change that a watch brings is timed on arrival, as objects have only whole seconds. */
export class StageReader {
  private readonly reached = new Map<string, Map<string, string | undefined>>();
  private readonly wasSuspended = new Set<number>();
  private readonly latestPods = new Map<number, number>();
  private readonly endsWithPod: boolean;
  private leastLagMs = Number.POSITIVE_INFINITY;

  constructor(
    private readonly plan: LoadPlan,
    private readonly spectator: Spectator,
    /** A stage of the pods is reached when this many have reached it. With a user's manifest it is not known, and one counts. */
    private readonly podCount: number | undefined,
  ) {
    this.endsWithPod = plan.workload.kind === 'manifest' && !WITH_OWN_END.test(String(plan.workload.object.apiVersion));
  }

  workload(job: KubeJob & { status?: { startTime?: string } }, change: Change): void {
    const index = this.indexOf(job);
    if (index === undefined) return;
    this.tell(index, 'created', change === 'ADDED', job.metadata.creationTimestamp);
    const isLive = change !== 'LISTED';
    if (job.spec?.suspend) this.wasSuspended.add(index);
    // Kueue admits a Job by lifting its suspension.
    else if (this.wasSuspended.delete(index) || (!isLive && job.metadata.labels?.[QUEUE_LABEL]))
      this.tell(index, 'admitted', isLive, job.status?.startTime);
    const end = ['Complete', 'Succeeded', 'Failed'].map((type) => conditionOf(job, type)).find(Boolean);
    if (end) this.tell(index, 'finished', isLive, end.lastTransitionTime, end.type === 'Failed');
    if (change === 'DELETED') this.spectator.onGone(index);
  }

  pod(pod: Pod, change: Change): void {
    const index = this.indexOf(pod);
    if (index === undefined) return;
    const isLive = change !== 'LISTED';
    const { creationTimestamp, deletionTimestamp, uid } = pod.metadata;
    const whenAll = (stage: ObservedStage, isSeenLive: boolean, time: string | undefined): void => {
      const key = `${index} ${stage}`;
      const times = this.reached.get(key) ?? new Map<string, string | undefined>();
      if (times.set(uid, time).size < (this.podCount ?? 1)) this.reached.set(key, times);
      // A list has the pods in any order.
      else this.tell(index, stage, isSeenLive, [...times.values()].filter(Boolean).sort().at(-1));
    };
    this.tell(index, 'firstPodCreated', change === 'ADDED', creationTimestamp);
    if (this.podCount) whenAll('lastPodCreated', change === 'ADDED', creationTimestamp);
    else if (change === 'ADDED') this.latestPods.set(index, Date.now());
    const scheduled = conditionOf(pod, 'PodScheduled');
    if (scheduled) whenAll('scheduled', isLive, scheduled.lastTransitionTime);
    if (startOf(pod)) whenAll('started', isLive, startOf(pod));
    const disruption = conditionOf(pod, 'DisruptionTarget');
    if (disruption || (deletionTimestamp && !isOver(pod)))
      this.tell(index, 'evicted', isLive, disruption?.lastTransitionTime);
    else if (this.endsWithPod && isOver(pod) && !deletionTimestamp)
      this.tell(index, 'finished', isLive, stateOf(pod).terminated?.finishedAt, pod.status?.phase === 'Failed');
  }

  podGroup(group: Found, change: Change): void {
    const index = this.indexOf(group);
    if (index !== undefined) this.tell(index, 'podGroupCreated', change === 'ADDED', group.metadata.creationTimestamp);
  }

  /** A claim does not record when it was bound. */
  claim(claim: Found & { status?: { phase?: string } }, change: Change): void {
    const index = this.indexOf(claim);
    if (index !== undefined && claim.status?.phase === 'Bound')
      this.tell(index, 'volumeBound', change !== 'LISTED', undefined);
  }

  /** Where the number of pods is not known, the last is known only at the end. */
  finish(): void {
    for (const [index, at] of this.latestPods)
      this.spectator.onSighting({ index, stage: 'lastPodCreated', at, clock: 'client' });
  }

  private indexOf({ metadata }: Found): number | undefined {
    return workloadIn(this.plan, metadata.name) ?? workloadIn(this.plan, metadata.labels?.release ?? '');
  }

  private tell(
    index: number,
    stage: ObservedStage,
    isLive: boolean,
    recorded: string | undefined,
    hasFailed = false,
  ): void {
    const recordedAt = Date.parse(recorded ?? '');
    const lagMs = Date.now() - recordedAt;
    if (isLive && lagMs < this.leastLagMs) this.leastLagMs = lagMs;
    const isPrompt = isLive && !(lagMs > this.leastLagMs + LATE_MS);
    const at = isPrompt ? Date.now() : recordedAt;
    if (at > 0)
      this.spectator.onSighting({
        index,
        stage,
        at,
        clock: isPrompt ? 'client' : 'cluster',
        ...(hasFailed && { hasFailed }),
      });
  }
}
