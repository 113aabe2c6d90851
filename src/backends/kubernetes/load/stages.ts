import { type LoadPlan, workloadIn } from '../../../job/load-plan.ts';
import type { ObservedStage } from '../../../job/stages.ts';
import type { Change } from '../../../transport/kube/watch.ts';
import type { Spectator } from '../../load/driver.ts';
import { conditionOf, isOver, type KubeJob, type Metadata, type Pod, startOf, stateOf } from '../objects.ts';

type Found = { metadata: Metadata };

/** Turns changes of objects into stages. A change that a watch brings is timed on arrival, as objects have only whole seconds. */
export class StageReader {
  private readonly plan: LoadPlan;
  private readonly spectator: Spectator;
  /** A stage of the pods is reached when this many have reached it. With a user's manifest it is not known, and one counts. */
  private readonly podCount: number | undefined;
  private readonly reached = new Map<string, Set<string>>();
  private readonly wasSuspended = new Set<number>();
  private readonly latestPods = new Map<number, number>();

  constructor(plan: LoadPlan, spectator: Spectator, podCount: number | undefined) {
    this.plan = plan;
    this.spectator = spectator;
    this.podCount = podCount;
  }

  workload(job: KubeJob & { status?: { startTime?: string } }, change: Change): void {
    const index = this.indexOf(job);
    if (index === undefined) return;
    this.tell(index, 'created', change === 'ADDED', job.metadata.creationTimestamp);
    const isLive = change !== 'LISTED';
    if (job.spec?.suspend) this.wasSuspended.add(index);
    // Kueue admits a Job by lifting its suspension.
    else if (this.wasSuspended.delete(index) || (!isLive && job.metadata.labels?.['kueue.x-k8s.io/queue-name']))
      this.tell(index, 'admitted', isLive, job.status?.startTime);
    const end = ['Complete', 'Succeeded', 'Failed'].map((type) => conditionOf(job, type)).find(Boolean);
    if (end) this.tell(index, 'finished', isLive, end.lastTransitionTime);
    if (change === 'DELETED') this.spectator.onGone(index);
  }

  pod(pod: Pod, change: Change): void {
    const index = this.indexOf(pod);
    if (index === undefined) return;
    const isLive = change !== 'LISTED';
    const { creationTimestamp, deletionTimestamp, uid } = pod.metadata;
    const whenAll = (stage: ObservedStage, isSeenLive: boolean, time: string | undefined): void => {
      const key = `${index} ${stage}`;
      const uids = this.reached.get(key) ?? new Set();
      if (uids.add(uid).size < (this.podCount ?? 1)) this.reached.set(key, uids);
      else this.tell(index, stage, isSeenLive, time);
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
    else if (!this.podCount && isOver(pod) && !deletionTimestamp)
      this.tell(index, 'finished', isLive, stateOf(pod).terminated?.finishedAt);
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

  private tell(index: number, stage: ObservedStage, isLive: boolean, recorded: string | undefined): void {
    const at = isLive ? Date.now() : Date.parse(recorded ?? '');
    if (at > 0) this.spectator.onSighting({ index, stage, at, clock: isLive ? 'client' : 'cluster' });
  }
}
