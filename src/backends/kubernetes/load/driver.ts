import { isKind, SortieError, usageError } from '../../../errors.ts';
import { type LoadPlan, workloadIn, workloadName } from '../../../model/load-plan.ts';
import { inTurns } from '../../../system/turns.ts';
import { ApiError, hasStatus, type Query, type Request, tolerate } from '../../../transport/kube/api.ts';
import { Unconfirmed } from '../../backend.ts';
import { type LoadDriver, Throttled } from '../../load/driver.ts';
import { untilNoneIsLeft } from '../../load/dwindle.ts';
import type { Metadata } from '../objects.ts';
import type { Json } from '../pod-spec.ts';
import type { Site } from '../site.ts';
import { collectionOf, ofRun, podsOfRun } from './collections.ts';
import { LOAD_LABEL, objectFor, sleeperFrom } from './manifests.ts';
import { watchStages } from './watch.ts';

const DELETES_AT_ONCE = 16;
/** Up to this many are looked up one by one, which costs the server less than a list of the run. */
const SINGLE_LOOKS = 50;

type Found = { metadata: Metadata };

export async function openKubeLoad(site: Site, plan: LoadPlan): Promise<LoadDriver | undefined> {
  const { workload, job } = plan;
  if (workload.kind === 'job') return undefined;
  if (workload.kind === 'manifest') {
    const { object, file } = workload;
    const path = await collectionOf(site.namespace, String(object.apiVersion), String(object.kind));
    if (path) return kubeLoad(site, plan, path, object);
    throw usageError(
      `${site.cluster.name} has no namespaced ${object.kind} in ${object.apiVersion}.`,
      `Check ${file}.`,
    );
  }
  const pod = { ...job.spec.pod, labels: { ...job.spec.pod?.labels, [LOAD_LABEL]: plan.id } };
  const object = site.launcher.objectOf?.({ ...job, spec: { ...job.spec, pod } });
  return object && kubeLoad(site, plan, object.path, sleeperFrom(object.manifest, workload.seconds));
}

/** Each workload is one POST, over connections that are kept alive. Its name makes a second one harmless. */
function kubeLoad(site: Site, plan: LoadPlan, path: string, model: Json): LoadDriver {
  const { namespace } = site;
  const post = (index: number, request: Request): Promise<unknown> =>
    namespace.api.call(path, { ...request, method: 'POST', body: objectFor(model, plan, namespace.name, index) });
  const namesIn = async (collection: string, query: Query, signal: AbortSignal | undefined): Promise<string[]> => {
    const names: string[] = [];
    const visit = ({ metadata: { name } }: Found) => workloadIn(plan, name) !== undefined && names.push(name);
    await namespace.api.forEach(collection, query, visit, signal);
    return names;
  };
  return {
    /** Each takes a connection. */
    mostAtOnce: 256,
    watch: (spectator, signal) => watchStages(site, plan, path, spectator, signal),

    async objections(signal) {
      if (plan.workload.kind === 'sleeper') await site.launcher.checkReferences(plan.job, signal);
      await post(0, { query: { dryRun: 'All', fieldValidation: 'Strict' }, signal }).catch((error) => {
        if (hasStatus(error, 403) && error.message.includes('cannot create resource'))
          throw new SortieError('rejected', error.message, 'Name a project or namespace in which you may create it.');
        throw error instanceof ApiError && error.kind === 'cluster'
          ? new SortieError('rejected', error.message)
          : error;
      });
    },

    async submit(index, signal) {
      await post(index, { signal, patienceMs: plan.timeoutSeconds * 1000, reportsThrottling: true }).catch((error) => {
        if (hasStatus(error, 429))
          throw new Throttled(error.message, error.retryAfterSeconds && error.retryAfterSeconds * 1000);
        // A clash of names is this workload, and one of quota updates is not.
        if (hasStatus(error, 409) || isKind(error, 'unreachable')) throw new Unconfirmed(error.message);
        throw isKind(error, 'interrupted') ? new Unconfirmed('The server has not answered in time.') : error;
      });
      return { nativeId: workloadName(plan, index) };
    },

    async lookUp(indices, signal) {
      const get = async (index: number) =>
        (await namespace.getJob(workloadName(plan, index), signal, path)) ? [index] : [];
      const present = new Set(
        indices.length <= SINGLE_LOOKS
          ? (await Promise.all(indices.map(get))).flat()
          : (await namesIn(path, ofRun(plan), signal)).map((name) => workloadIn(plan, name)),
      );
      return new Map(indices.filter((index) => present.has(index)).map((index) => [index, workloadName(plan, index)]));
    },

    async clean(_sent, signal) {
      const removed = new Set<string>();
      const workloads = await namespace.kueuePath('workloads', signal);
      const left = async (): Promise<number> => {
        const names = await namesIn(path, ofRun(plan), signal);
        const fresh = names.filter((name) => !removed.has(name));
        await inTurns(fresh, DELETES_AT_ONCE, (name) => namespace.deleteJob(name, path));
        for (const name of names) removed.add(name);
        // What the workloads own is for the cluster to remove, and holds quota until it has.
        const owned = await Promise.all([
          namesIn(namespace.path('pods'), podsOfRun(plan), signal).catch(tolerate(403)),
          workloads ? namesIn(workloads, {}, signal).catch(tolerate(403, 404)) : [],
          namesIn(namespace.path('persistentvolumeclaims'), {}, signal).catch(tolerate(403, 404)),
        ]);
        return names.length + owned.flatMap((each) => each ?? []).length;
      };
      await untilNoneIsLeft(namespace.cluster, left, signal);
      return removed.size;
    },
  };
}
