import { sum } from '../../../model/capacity.ts';
import type { Condition, Metadata, Pod, Workload } from '../objects.ts';

/** The parts of objects that only `why` and `clusters` read. */

export type Amounts = Record<string, string | undefined>;

export interface KubeNode {
  metadata: Metadata;
  spec?: { unschedulable?: boolean };
  status?: { allocatable?: Amounts; conditions?: Condition[] };
}

export interface SizedPod extends Pod {
  metadata: Metadata & { namespace?: string };
  spec?: Omit<NonNullable<Pod['spec']>, 'containers'> & {
    nodeSelector?: Record<string, string>;
    containers?: { name: string; resources?: { requests?: Amounts } }[];
  };
}

export interface QueuedWorkload extends Workload {
  spec: Workload['spec'] & { queueName?: string; priority?: number };
}

interface QueueStatus {
  conditions?: Condition[];
  admittedWorkloads?: number;
  pendingWorkloads?: number;
  reservingWorkloads?: number;
  flavorsReservation?: { name: string; resources?: { name: string; total?: string }[] }[];
}

export interface LocalQueue {
  metadata: Metadata;
  spec: { clusterQueue?: string };
  status?: QueueStatus;
}

export interface ClusterQueue {
  metadata: Metadata;
  spec: {
    queueingStrategy?: string;
    resourceGroups?: { flavors: { name: string; resources: { name: string; nominalQuota: string }[] }[] }[];
  };
  status?: QueueStatus;
}

export interface ResourceQuota {
  metadata: Metadata;
  status?: { hard?: Amounts; used?: Amounts };
}

/** A quantity such as `8`, `500m`, `16Gi` or `1e3`. One that is missing is 0. */
export function amountOf(quantity: string | undefined): number {
  const [, digits, prefix = '', binary] = /^([\d.]+(?:e[+-]?\d+)?)(?:([mkKMGTPE])(i)?)?$/.exec(quantity ?? '') ?? [];
  if (prefix === 'm') return Number(digits) / 1000;
  return Number(digits ?? 0) * (binary ? 1024 : 1000) ** (prefix ? 'KMGTPE'.indexOf(prefix.toUpperCase()) + 1 : 0);
}

export function requestedBy(pod: SizedPod, resource: string): number {
  return sum(pod.spec?.containers?.map(({ resources }) => amountOf(resources?.requests?.[resource])) ?? []);
}

/** What a queue's admitted jobs hold, of one flavor or of all. */
export function reservedIn({ status }: LocalQueue | ClusterQueue, resource: string, flavor?: string): number {
  const flavors = status?.flavorsReservation?.filter(({ name }) => !flavor || name === flavor) ?? [];
  const entries = flavors.flatMap(({ resources = [] }) => resources.filter(({ name }) => name === resource));
  return sum(entries.map(({ total }) => amountOf(total)));
}

/** A ClusterQueue's own quota for each flavor, without what it may borrow. */
export function quotasOf({ spec }: ClusterQueue, resource: string): { flavor: string; quota: number }[] {
  return (spec.resourceGroups ?? [])
    .flatMap(({ flavors }) => flavors)
    .flatMap(({ name: flavor, resources }) =>
      resources.filter(({ name }) => name === resource).map((each) => ({ flavor, quota: amountOf(each.nominalQuota) })),
    );
}

/** Each list is left out if the user may not read it. */
export interface Sight {
  hasKueue: boolean;
  nodes?: KubeNode[];
  /** Those of every namespace; or failing that, `ownPods`. */
  pods?: SizedPod[];
  ownPods?: SizedPod[];
  quotas?: ResourceQuota[];
  localQueues?: LocalQueue[];
  clusterQueues?: ClusterQueue[];
}
