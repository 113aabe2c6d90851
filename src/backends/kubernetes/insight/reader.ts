import { type Query, tolerate } from '../../../transport/kube/api.ts';
import type { Namespace } from '../namespace.ts';
import type { KubeEvent } from '../objects.ts';
import type { ClusterQueue, KubeNode, LocalQueue, QueuedWorkload, SizedPod } from './objects.ts';

const NOT_OVER = 'status.phase!=Succeeded,status.phase!=Failed';

/** Lists that need more rights than jobs do. Each is `undefined` if the user lacks them, or the cluster has no such thing. */
export class Reader {
  constructor(
    private readonly namespace: Namespace,
    private readonly signal: AbortSignal | undefined,
  ) {}

  nodes(): Promise<KubeNode[] | undefined> {
    return this.list('/api/v1/nodes');
  }

  /** Those of every namespace. */
  allLivePods(): Promise<SizedPod[] | undefined> {
    return this.list('/api/v1/pods', { fieldSelector: NOT_OVER });
  }

  livePods(): Promise<SizedPod[] | undefined> {
    return this.list(this.namespace.path('pods'), { fieldSelector: NOT_OVER });
  }

  async localQueues(): Promise<LocalQueue[] | undefined> {
    return this.list(await this.namespace.kueuePath('localqueues', this.signal));
  }

  async clusterQueues(): Promise<ClusterQueue[] | undefined> {
    const path = await this.namespace.kueuePath('localqueues', this.signal);
    return this.list(path?.replace(/\/namespaces\/[^/]+\/localqueues$/, '/clusterqueues'));
  }

  async workloads(): Promise<QueuedWorkload[] | undefined> {
    return this.list(await this.namespace.kueuePath('workloads', this.signal));
  }

  /** A user who may not read a Workload can still read its events, and the Job's own events name it. */
  async workloadEvents(jobEvents: KubeEvent[]): Promise<KubeEvent[]> {
    const name = /\/([a-z0-9.-]+)$/.exec(
      jobEvents.findLast(({ reason }) => reason === 'CreatedWorkload')?.message ?? '',
    );
    const fieldSelector = `involvedObject.kind=Workload,involvedObject.name=${name?.[1]}`;
    const events = (name && (await this.list<KubeEvent>(this.namespace.path('events'), { fieldSelector }))) ?? [];
    return events.sort((a, b) => String(a.lastTimestamp).localeCompare(String(b.lastTimestamp)));
  }

  private async list<T>(path: string | undefined, query: Query = {}): Promise<T[] | undefined> {
    if (!path) return undefined;
    return (await this.namespace.api.list<T>(path, query, this.signal).catch(tolerate(403, 404)))?.items;
  }
}
