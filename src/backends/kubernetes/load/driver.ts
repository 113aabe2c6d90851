import { isKind, SortieError, usageError } from '../../../errors.ts';
import { type LoadPlan, workloadIn, workloadName } from '../../../model/load-plan.ts';
import { inTurns } from '../../../system/turns.ts';
import { ApiError, hasStatus, type Query, tolerate } from '../../../transport/kube/api.ts';
import { Unconfirmed } from '../../backend.ts';
import { type Acceptance, type LoadDriver, type Spectator, Throttled } from '../../load/driver.ts';
import { untilNoneIsLeft } from '../../load/dwindle.ts';
import type { Launcher } from '../launcher.ts';
import type { Namespace } from '../namespace.ts';
import type { Metadata } from '../objects.ts';
import type { Json } from '../pod-spec.ts';
import { collectionOf, ofRun, podsOfRun } from './collections.ts';
import { LOAD_LABEL, objectFor, sleeperFrom } from './manifests.ts';
import { watchStages } from './watch.ts';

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
    this.own = ofRun(plan);
  }

  async objections(signal?: AbortSignal): Promise<void> {
    await this.checkReferences(signal);
    const query = { dryRun: 'All', fieldValidation: 'Strict' };
    await this.namespace.api
      .call(this.path, { method: 'POST', body: this.objectOf(0), query, signal })
      .catch((error) => {
        if (hasStatus(error, 403) && error.message.includes('cannot create resource'))
          throw new SortieError('rejected', error.message, 'Name a project or namespace in which you may create it.');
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

  watch(spectator: Spectator, signal: AbortSignal): Promise<void> {
    return watchStages(this.namespace, this.plan, this.path, spectator, signal);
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
        this.namesIn(namespace.path('pods'), podsOfRun(this.plan), signal).catch(tolerate(403)),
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

  private async namesIn(path: string, query: Query, signal: AbortSignal | undefined): Promise<string[]> {
    const names: string[] = [];
    const visit = ({ metadata: { name } }: Found) => workloadIn(this.plan, name) !== undefined && names.push(name);
    await this.namespace.api.forEach(path, query, visit, signal);
    return names;
  }
}
