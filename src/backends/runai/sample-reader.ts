import type { SampledEvent, SampledTimes } from '../../model/stages.ts';
import { LOAD_LABEL } from '../kubernetes/load/manifests.ts';
import { conditionOf, type KubeEvent, type Metadata, type Pod } from '../kubernetes/objects.ts';

type Found = { metadata: Metadata };
type Happening = KubeEvent & { firstTimestamp?: string | null; involvedObject?: { name?: string } };

const EVENTS: Record<string, SampledEvent> = {
  Evict: 'firstEviction',
  ExternalProvisioning: 'firstPVCBindRequest',
  ProvisioningSucceeded: 'firstPVCBind',
};
export const EVENT_REASONS = Object.keys(EVENTS);

/** An eviction's message names the victim first, and then the pod group that it made room for. */
const EVICTOR = /(?:preempted|reclaimed) by [^/]*\/([\w-]+)/;
const OWNER_LABELS = ['release', 'job-name', 'training.kubeflow.org/job-name', 'workloadName'];

/** Gathers the times that objects record for the workloads of these names, and passes over all other objects. */
export class SampleReader {
  readonly times = new Map<string, SampledTimes>();
  private readonly names: Set<string>;
  private readonly groupOwners = new Map<string, string | undefined>();

  constructor(names: string[]) {
    this.names = new Set(names);
  }

  /** Early releases of `runai` add a date to the object's own name. */
  workload({ metadata, spec }: Found & { spec?: { name?: { value?: string } } }): void {
    this.note(this.known(spec?.name?.value, metadata.name), 'workloadCreated', metadata.creationTimestamp);
  }

  job({ metadata }: Found): void {
    const name = this.known(metadata.name);
    this.note(name, 'jobCreated', metadata.creationTimestamp);
    const isSentAsItIs = metadata.labels?.[LOAD_LABEL] && !metadata.ownerReferences?.length;
    if (isSentAsItIs) this.note(name, 'workloadCreated', metadata.creationTimestamp);
  }

  pod(pod: Pod): void {
    const name = this.ownerOf(pod);
    this.note(name, 'firstPodCreated', pod.metadata.creationTimestamp);
    this.note(name, 'lastPodCreated', pod.metadata.creationTimestamp, Math.max);
    this.note(name, 'podSchedulingDecision', conditionOf(pod, 'PodScheduled')?.lastTransitionTime);
  }

  podGroup(group: Found): void {
    const name = this.ownerOf(group);
    this.groupOwners.set(group.metadata.name, name);
    this.note(name, 'podGroupCreated', group.metadata.creationTimestamp);
  }

  /** Call it after `podGroup`. */
  event({ reason, message, involvedObject, firstTimestamp, eventTime }: Happening): void {
    const subject = (reason === 'Evict' ? EVICTOR.exec(message ?? '')?.[1] : involvedObject?.name) ?? '';
    const event = EVENTS[reason];
    if (event) this.note(this.groupOwners.get(subject) ?? this.nameWithin(subject), event, firstTimestamp ?? eventTime);
  }

  private ownerOf({ metadata: { name, labels } }: Found): string | undefined {
    return this.known(...OWNER_LABELS.map((label) => labels?.[label])) ?? this.nameWithin(name);
  }

  private nameWithin(text: string): string | undefined {
    const parts = text.split('-');
    return this.known(...parts.flatMap((_, from) => parts.map((_, to) => parts.slice(from, to + 1).join('-'))));
  }

  private known(...candidates: (string | undefined)[]): string | undefined {
    return candidates.find((name) => name && this.names.has(name));
  }

  private note(name: string | undefined, event: SampledEvent, time?: string | null, choose = Math.min): void {
    const at = Date.parse(time ?? '');
    if (!name || !(at > 0)) return;
    const times = this.times.get(name) ?? {};
    this.times.set(name, { ...times, [event]: choose(at, times[event] ?? at) });
  }
}
