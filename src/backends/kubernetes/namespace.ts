import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { splitId } from '../../model/id.ts';
import type { Run } from '../../model/run.ts';
import { type KubeApi, type Query, tolerate } from '../../transport/kube/api.ts';
import { ANSWER_PATIENCE_MS } from '../../transport/kube/http.ts';
import { PodShell } from '../../transport/kube/pod-shell.ts';
import { connectToPod } from '../../transport/kube/port-forward.ts';
import { watchObjects } from '../../transport/kube/watch.ts';
import type { Surroundings } from '../backend.ts';
import { containerOf, ID_LABEL, inOrder, type KubeEvent, type KubeJob, type Pod, type Workload } from './objects.ts';
import type { LogRequest, PodAccess } from './pod-access.ts';
import { isFiller, podsOfRank } from './ranks/parts.ts';
import { asOnePerStart } from './restarts.ts';
import { TaskFinder } from './sweeps/turns.ts';
import type { KubeCluster } from './traits.ts';

const KUEUE = '/apis/kueue.x-k8s.io';
/** Keeps a selector well inside the limits that proxies set on a URL. */
const SELECTOR_VALUES = 80;

type Kind =
  'jobs' | 'pods' | 'secrets' | 'services' | 'events' | 'persistentvolumeclaims' | 'resourcequotas' | 'limitranges';

/** What work in the namespace takes. Reading `namespace` opens it, so a plan, which needs no kubeconfig, must not. */
export interface Scope {
  readonly cluster: KubeCluster;
  readonly namespace: Namespace;
  readonly surroundings: Surroundings;
}

/** The one namespace that sortie works in. Nothing here needs a cluster-wide right. */
export class Namespace implements PodAccess {
  readonly cluster: string;
  private kueueVersion: string | null | undefined;
  private mayReadWorkloads = true;
  private readonly taskFinder = new TaskFinder((pod) => this.shellIn(pod));

  constructor(
    readonly api: KubeApi,
    readonly name: string,
  ) {
    this.cluster = api.cluster;
  }

  path(kind: Kind, name?: string): string {
    const group = kind === 'jobs' ? '/apis/batch/v1' : '/api/v1';
    return `${group}/namespaces/${encodeURIComponent(this.name)}/${kind}${name ? `/${encodeURIComponent(name)}` : ''}`;
  }

  get<T>(kind: Kind, name: string, signal?: AbortSignal): Promise<T> {
    return this.api.call(this.path(kind, name), { signal });
  }

  /** Gives `undefined` if the user may not list them. */
  async listIfAllowed<T>(kind: Kind, query: Query, signal?: AbortSignal): Promise<T[] | undefined> {
    return (await this.api.list<T>(this.path(kind), query, signal).catch(tolerate(403)))?.items;
  }

  create<T>(kind: Kind, body: unknown, signal?: AbortSignal): Promise<T> {
    return this.api.call(this.path(kind), { method: 'POST', body, signal });
  }

  /** Gives the object as the server would store it. */
  dryRun<T>(kind: Kind, body: unknown, signal?: AbortSignal): Promise<T> {
    return this.api.call(this.path(kind), { method: 'POST', body, query: { dryRun: 'All' }, signal });
  }

  patch(kind: Kind, name: string, body: unknown, signal?: AbortSignal): Promise<unknown> {
    return this.api.call(this.path(kind, name), { method: 'PATCH', body, signal });
  }

  delete(kind: Kind, name: string): Promise<unknown> {
    return this.api.call(this.path(kind, name), { method: 'DELETE' });
  }

  /** Gives `undefined` on a cluster without Kueue. */
  async kueuePath(kind: 'workloads' | 'localqueues', signal?: AbortSignal): Promise<string | undefined> {
    if (this.kueueVersion === undefined) {
      const group = await this.api
        .call<{ versions: { version: string }[] }>(KUEUE, { signal })
        .catch(tolerate(403, 404));
      const served = group?.versions.map(({ version }) => version) ?? [];
      this.kueueVersion = ['v1beta2', 'v1beta1'].find((version) => served.includes(version)) ?? served[0] ?? null;
    }
    return this.kueueVersion
      ? `${KUEUE}/${this.kueueVersion}/namespaces/${encodeURIComponent(this.name)}/${kind}`
      : undefined;
  }

  getJob(name: string, signal?: AbortSignal, collection = this.path('jobs')): Promise<KubeJob | undefined> {
    return this.api.call<KubeJob>(`${collection}/${name}`, { signal }).catch(tolerate(404));
  }

  /** With all that it owns: by default a Job would leave its pods behind. */
  async deleteJob(name: string, collection = this.path('jobs'), onlyWithUid?: string): Promise<void> {
    const body = { propagationPolicy: 'Background', preconditions: onlyWithUid && { uid: onlyWithUid } };
    await this.api.call(`${collection}/${name}`, { method: 'DELETE', body }).catch(tolerate(404, 409));
  }

  get pytorchJobsPath(): string {
    return `/apis/kubeflow.org/v1/namespaces/${encodeURIComponent(this.name)}/pytorchjobs`;
  }

  listOfJobs<T>(kind: Kind, jobs: { id: string }[], signal?: AbortSignal): Promise<T[]> {
    const ids = jobs.map(({ id }) => splitId(id).whole);
    return this.listByLabel(this.path(kind), ID_LABEL, ids, signal);
  }

  async podsOf(id: string, signal?: AbortSignal): Promise<Pod[]> {
    return ofPart(id, await this.podsOfAll([{ id }], signal));
  }

  /** With the fillers of sweeps, as one that cannot start holds the tasks up. */
  async podsOfAll(jobs: { id: string }[], signal?: AbortSignal): Promise<Pod[]> {
    return startsOf(await this.taskFinder.indexed(await this.listOfJobs<Pod>('pods', jobs, signal), signal));
  }

  async *watchPodsOf(id: string, signal?: AbortSignal): AsyncGenerator<Pod[], void> {
    const query = { labelSelector: `${ID_LABEL}=${splitId(id).whole}` };
    for await (const pods of watchObjects<Pod>(this.api, this.path('pods'), query, signal))
      yield startsOf(ofPart(id, await this.taskFinder.indexed(pods, signal)));
  }

  /** Gives `undefined` if there is no Kueue, or its Workloads are hidden from this user. */
  async workloadsOf(jobs: KubeJob[], signal?: AbortSignal): Promise<Workload[] | undefined> {
    const path = this.mayReadWorkloads ? await this.kueuePath('workloads', signal) : undefined;
    const uids = jobs.map(({ metadata }) => metadata.uid);
    const workloads = path
      ? await this.listByLabel<Workload>(path, 'kueue.x-k8s.io/job-uid', uids, signal).catch(tolerate(403, 404))
      : undefined;
    this.mayReadWorkloads = workloads !== undefined;
    return workloads;
  }

  /** Oldest first. */
  async eventsOf(uid: string, signal?: AbortSignal): Promise<KubeEvent[]> {
    const found = await this.listIfAllowed<KubeEvent>('events', { fieldSelector: `involvedObject.uid=${uid}` }, signal);
    const timeOf = (event: KubeEvent): number =>
      Date.parse(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? '');
    return found?.sort((a, b) => timeOf(a) - timeOf(b)) ?? [];
  }

  logOf(pod: Pod, { sinceTime, follow, signal }: LogRequest, patienceMs: number): AsyncGenerator<Buffer, void> {
    const query = { container: containerOf(pod), timestamps: true, sinceTime, follow, previous: pod.isEarlierStart };
    return this.api.stream(`${this.path('pods', pod.metadata.name)}/log`, { query, signal }, patienceMs);
  }

  connectTo(_job: Run, pod: Pod, port: number): Promise<Duplex> {
    return connectToPod(this.api, this.path('pods', pod.metadata.name), port);
  }

  tailOf(pod: Pod, signal?: AbortSignal): Promise<string> {
    const query = { container: containerOf(pod), tailLines: 1, limitBytes: 65_536 };
    const path = `${this.path('pods', pod.metadata.name)}/log`;
    return text(this.api.stream(path, { query, signal }, ANSWER_PATIENCE_MS));
  }

  shellIn(pod: Pod): PodShell {
    return new PodShell(this.api, this.path('pods', pod.metadata.name), containerOf(pod));
  }

  private async listByLabel<T>(
    path: string,
    label: string,
    values: string[],
    signal: AbortSignal | undefined,
  ): Promise<T[]> {
    if (!values.length) return [];
    // Past a point, it is one list of all that have the label. The caller picks its own out.
    const labelSelector = values.length > SELECTOR_VALUES ? label : `${label} in (${values.join(',')})`;
    return (await this.api.list<T>(path, { labelSelector }, signal)).items;
  }
}

/** Those of the rank or task that `id` names, or else all that do the job's work. */
function ofPart(id: string, pods: Pod[]): Pod[] {
  const [index] = splitId(id).indices;
  return index === undefined ? pods.filter((pod) => !isFiller(pod)) : podsOfRank(pods, index);
}

function startsOf(pods: Pod[]): Pod[] {
  return inOrder(pods).flatMap(asOnePerStart);
}
