import { isKind, SortieError, usageError } from '../../../job/errors.ts';
import { type LoadPlan, workloadIn, workloadName } from '../../../job/load-plan.ts';
import { rankCount } from '../../../job/ranks.ts';
import { inTurns } from '../../../system/turns.ts';
import { ApiError, hasStatus, type Query, tolerate } from '../../../transport/kube/api.ts';
import { type Change, watchChanges } from '../../../transport/kube/watch.ts';
import { Unconfirmed } from '../../backend.ts';
import { type Acceptance, type LoadDriver, type Spectator, Throttled } from '../../load/driver.ts';
import { untilNoneIsLeft } from '../../load/dwindle.ts';
import type { Launcher } from '../launcher.ts';
import type { Namespace } from '../namespace.ts';
import type { Metadata } from '../objects.ts';
import type { Json } from '../pod-spec.ts';
import { LOAD_LABEL, objectFor, sleeperFrom } from './manifests.ts';
import { StageReader } from './stages.ts';

const DELETES_AT_ONCE = 16;
/** Up to this many are looked up one by one, which costs the server less than a list of the run. */
const SINGLE_LOOKS = 50;

type Found = { metadata: Metadata };

export async function openKubeLoad(
  open: () => Namespace,
  launcher: Launcher,
  plan: LoadPlan,
): Promise<LoadDriver | undefined> {
  const { workload, job } = plan;
  if (workload.kind === 'job') return undefined;
  if (workload.kind === 'sleeper' && !launcher.objectOf) return undefined;
  const namespace = open();
  if (workload.kind === 'manifest') {
    const path = await collectionOf(namespace, String(workload.object.apiVersion), String(workload.object.kind));
    if (!path)
      throw usageError(
        `${namespace.cluster} has no namespaced ${workload.object.kind} in ${workload.object.apiVersion}.`,
        `Check ${workload.file}.`,
      );
    return new KubeLoad(namespace, plan, path, workload.object, async () => {});
  }
  const pod = { ...job.spec.pod, labels: { ...job.spec.pod?.labels, [LOAD_LABEL]: plan.id } };
  const object = launcher.objectOf?.({ ...job, spec: { ...job.spec, pod } });
  if (!object) return undefined;
  const model = sleeperFrom(object.manifest, workload.seconds);
  return new KubeLoad(namespace, plan, object.path, model, (signal) => launcher.checkReferences(job, signal));
}

/** Each workload is one POST, over connections that are kept alive. Its name makes a second one harmless. */
class KubeLoad implements LoadDriver {
  /** Each takes a connection. */
  readonly mostAtOnce = 256;
  private readonly namespace: Namespace;
  private readonly plan: LoadPlan;
  private readonly path: string;
  private readonly model: Json;
  private readonly checkReferences: (signal?: AbortSignal) => Promise<void>;
  private readonly own: Query;

  constructor(
    namespace: Namespace,
    plan: LoadPlan,
    path: string,
    model: Json,
    checkReferences: KubeLoad['checkReferences'],
  ) {
    this.namespace = namespace;
    this.plan = plan;
    this.path = path;
    this.model = model;
    this.checkReferences = checkReferences;
    this.own = { labelSelector: `${LOAD_LABEL}=${plan.id}` };
  }

  async rehearse(signal?: AbortSignal): Promise<void> {
    await this.checkReferences(signal);
    const query = { dryRun: 'All', fieldValidation: 'Strict' };
    await this.namespace.api
      .call(this.path, { method: 'POST', body: this.objectOf(0), query, signal })
      .catch((error) => {
        throw error instanceof ApiError && error.kind === 'cluster'
          ? new SortieError('rejected', error.message)
          : error;
      });
  }

  async submit(index: number, signal: AbortSignal): Promise<Acceptance> {
    const patienceMs = this.plan.timeoutSeconds * 1000;
    try {
      await this.namespace.api.call(this.path, {
        method: 'POST',
        body: this.objectOf(index),
        signal,
        patienceMs,
        reportsThrottling: true,
      });
    } catch (error) {
      if (hasStatus(error, 429))
        throw new Throttled(error.message, error.retryAfterSeconds && error.retryAfterSeconds * 1000);
      // A clash of names is this workload, and one of quota updates is not.
      if (hasStatus(error, 409) || isKind(error, 'unreachable')) throw new Unconfirmed(error.message);
      throw isKind(error, 'interrupted') ? new Unconfirmed('The server has not answered in time.') : error;
    }
    return { nativeId: workloadName(this.plan, index) };
  }

  async lookUp(indices: number[], signal?: AbortSignal): Promise<Map<number, string>> {
    const { namespace, plan } = this;
    const get = async (index: number) =>
      (await namespace.getJob(workloadName(plan, index), signal, this.path)) ? [index] : [];
    const present = new Set(
      indices.length <= SINGLE_LOOKS
        ? (await Promise.all(indices.map(get))).flat()
        : (await this.namesIn(this.path, this.own, signal)).map((name) => workloadIn(plan, name)),
    );
    return new Map(indices.filter((index) => present.has(index)).map((index) => [index, workloadName(plan, index)]));
  }

  async watch(spectator: Spectator, outer: AbortSignal): Promise<void> {
    const { namespace, plan } = this;
    const isSleeper = plan.workload.kind === 'sleeper';
    const reader = new StageReader(plan, spectator, isSleeper ? rankCount(plan.job.spec) : undefined);
    const hasVolumes = !isSleeper || Object.values(plan.job.spec.pod?.volumes ?? {}).some(({ bytes }) => bytes);
    const groups = plan.job.cluster.type === 'runai' || !isSleeper ? await podGroupsOf(namespace) : undefined;
    const stop = new AbortController();
    const signal = AbortSignal.any([outer, stop.signal]);
    let unlisted = 0;
    const follow = async <T extends Found>(
      path: string,
      query: Query,
      onChange: (object: T, change: Change) => void,
      isOptional = false,
    ) => {
      let isListed = false;
      const onListed = (): void => {
        if (!isListed && --unlisted === 0) spectator.onReady();
        isListed = true;
      };
      unlisted++;
      await watchChanges(namespace.api, path, query, { onChange, onListed, signal }).catch((error) => {
        if (!isOptional || !hasStatus(error, 403, 404)) throw error;
        onListed();
      });
    };
    try {
      await Promise.all([
        follow(this.path, this.own, reader.workload.bind(reader)),
        follow(namespace.path('pods'), this.podQuery(), reader.pod.bind(reader)),
        hasVolumes && follow(namespace.path('persistentvolumeclaims'), {}, reader.claim.bind(reader), true),
        groups && follow(groups, {}, reader.podGroup.bind(reader), true),
      ]);
    } finally {
      stop.abort();
      if (outer.aborted) reader.finish();
    }
  }

  async clean(_sent: number[], signal?: AbortSignal): Promise<number> {
    const { namespace } = this;
    const removed = new Set<string>();
    const workloads = await namespace.kueuePath('workloads', signal);
    const left = async (): Promise<number> => {
      const names = await this.namesIn(this.path, this.own, signal);
      await inTurns(
        names.filter((name) => !removed.has(name)),
        DELETES_AT_ONCE,
        (name) => namespace.deleteJob(name, this.path),
      );
      for (const name of names) removed.add(name);
      // What the workloads own is for the cluster to remove, and holds quota until it has.
      const owned = await Promise.all([
        this.namesIn(namespace.path('pods'), this.podQuery(), signal).catch(tolerate(403)),
        ...[workloads ?? [], namespace.path('persistentvolumeclaims')]
          .flat()
          .map((path) => this.namesIn(path, {}, signal).catch(tolerate(403, 404))),
      ]);
      return names.length + owned.flatMap((each) => each ?? []).length;
    };
    await untilNoneIsLeft(namespace.cluster, left, signal);
    return removed.size;
  }

  private objectOf(index: number): Json {
    return objectFor(this.model, this.plan, this.namespace.name, index);
  }

  /** The pods of a user's manifest do not get the label, and are told by their names. */
  private podQuery(): Query {
    return this.plan.workload.kind === 'sleeper' ? this.own : {};
  }

  private async namesIn(path: string, query: Query, signal: AbortSignal | undefined): Promise<string[]> {
    const names: string[] = [];
    const visit = ({ metadata: { name } }: Found) => workloadIn(this.plan, name) !== undefined && names.push(name);
    await this.namespace.api.forEach(path, query, visit, signal);
    return names;
  }
}

async function podGroupsOf(namespace: Namespace): Promise<string | undefined> {
  const group = await namespace.api
    .call<{ preferredVersion: { groupVersion: string } }>('/apis/scheduling.run.ai')
    .catch(tolerate(403, 404));
  return group && collectionOf(namespace, group.preferredVersion.groupVersion, 'PodGroup');
}

async function collectionOf({ api, name }: Namespace, apiVersion: string, kind: string): Promise<string | undefined> {
  type Served = { resources: { name: string; kind: string; namespaced: boolean }[] };
  const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const served = await api.call<Served>(base).catch(tolerate(404));
  const resource = served?.resources.find((each) => each.kind === kind && each.namespaced && !each.name.includes('/'));
  return resource && `${base}/namespaces/${encodeURIComponent(name)}/${resource.name}`;
}
