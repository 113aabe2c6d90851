import type { KubernetesCluster } from '../../job/cluster.ts';
import { isKind, SortieError } from '../../job/errors.ts';
import { NameInUse } from '../../job/native-name.ts';
import type { Watcher } from '../../job/progress.ts';
import { rankCount } from '../../job/ranks.ts';
import type { Submission } from '../../job/record.ts';
import { nearest } from '../../job/suggest.ts';
import { sleep } from '../../system/time.ts';
import { ApiError, hasStatus, tolerate } from '../../transport/kube/api.ts';
import { Unconfirmed } from '../backend.ts';
import { secretName } from './bundle.ts';
import { queueOf } from './manifest.ts';
import type { Namespace } from './namespace.ts';
import { conditionOf, idOf, type KubeJob, type Metadata, ownedBy } from './objects.ts';
import type { Json } from './pod-spec.ts';
import { adoptSecrets, createSecrets, deleteSecrets } from './secrets.ts';
import { NEVER, whySuspended } from './waiting.ts';

/** Kueue judges a Workload that is first in its queue within milliseconds, or within seconds when it is busy. */
const FIRST_JUDGEMENT_MS = 3000;

/** Refuses a job whose queue, claim or Secret key does not exist, where the user may look. It would wait for ever. */
export async function checkReferences(
  cluster: KubernetesCluster,
  namespace: Namespace,
  { spec }: Submission,
  signal?: AbortSignal,
): Promise<void> {
  /** Gives the object, or `undefined` if the user may not read it. */
  const mustExist = async <T extends object>(what: string, path: string, name: string): Promise<T | undefined> => {
    try {
      return await namespace.api.call<T>(`${path}/${encodeURIComponent(name)}`, { signal });
    } catch (error) {
      if (hasStatus(error, 403)) return undefined;
      if (!hasStatus(error, 404)) throw error;
    }
    const listed = await namespace.api.list<{ metadata: Metadata }>(path, {}, signal).catch(tolerate(403));
    const names = listed?.items.map(({ metadata }) => metadata.name) ?? [];
    const close = nearest(name, names);
    const hint = close
      ? `Did you mean ${close}?`
      : names.length
        ? `It has: ${names.slice(0, 20).join(', ')}.`
        : undefined;
    throw new SortieError(
      'rejected',
      `${cluster.name}: the namespace ${namespace.name} has no ${what} "${name}".`,
      hint,
    );
  };
  const checkQueue = async (queue: string): Promise<unknown> => {
    const path = await namespace.kueuePath('localqueues', signal);
    if (path) return mustExist('queue', path, queue);
    throw new SortieError(
      'rejected',
      `${cluster.name} has no Kueue, so it has no queue "${queue}".`,
      'Leave out queue and queues.',
    );
  };
  const secretEnv = spec.pod?.secretEnv ?? {};
  const checkSecret = async (name: string): Promise<void> => {
    const secret = await mustExist<{ data?: object }>('Secret', namespace.path('secrets'), name);
    if (!secret) return;
    const missing = Object.keys(secretEnv).filter(
      (key) => secretEnv[key] === name && !Object.hasOwn(secret.data ?? {}, key),
    );
    if (!missing.length) return;
    throw new SortieError(
      'rejected',
      `${cluster.name}: the Secret ${name} has no ${missing.join(', ')}.`,
      'Write the Secret again with every key, or take what it lacks out of secret_env.',
    );
  };
  const queue = queueOf(cluster, spec);
  const claims = new Set([cluster.workspace, ...Object.values(spec.pod?.volumes ?? {}).map(({ claim }) => claim)]);
  await Promise.all([
    queue && checkQueue(queue),
    ...[...new Set(Object.values(secretEnv))].map(checkSecret),
    ...[...claims].map((claim) => claim && mustExist('volume claim', namespace.path('persistentvolumeclaims'), claim)),
  ]);
}

export interface Creation {
  id: string;
  name: string;
  /** The API's collection that the manifest goes to. */
  path: string;
  manifest: Json;
  service: Json | undefined;
  contents: Record<string, string>[];
}

/** The Secrets come before their owner: a pod that finds one missing backs off for seconds. Doing it twice is safe. */
export async function createJob(
  namespace: Namespace,
  home: string,
  { id, name, path, manifest, service, contents }: Creation,
  watcher: Watcher,
): Promise<void> {
  const { api } = namespace;
  const { signal, onNote } = watcher;
  const names = contents.map((_, index) => secretName(id, index));
  let created: KubeJob | undefined;
  try {
    await createSecrets(namespace, home, id, contents, signal);
    if (service)
      await api.call(namespace.path('services'), { method: 'POST', body: service, signal }).catch(tolerate(409));
    const request = {
      method: 'POST',
      body: manifest,
      query: { fieldValidation: 'Strict' },
      signal,
      onWarning: onNote,
    } as const;
    created =
      (await api.call<KubeJob>(path, request).catch(tolerate(409))) ?? (await namespace.getJob(name, signal, path));
  } catch (error) {
    if (isKind(error, 'unreachable', 'interrupted')) throw new Unconfirmed(error.message);
    if (error instanceof ApiError && error.kind === 'cluster')
      throw new SortieError('rejected', error.message.replace(': ', ' refused the job: '));
    throw error;
  }
  if (created && idOf(created) !== id) throw new NameInUse(namespace.cluster, name);
  // The job is accepted, whatever happens to these. Secrets without an owner are also found by their label.
  if (created)
    await Promise.allSettled([
      adoptSecrets(namespace, created, names),
      service && adoptService(namespace, created),
      sayIfHopeless(namespace, created, watcher),
    ]);
}

function adoptService(namespace: Namespace, owner: KubeJob): Promise<unknown> {
  const body = { metadata: { ownerReferences: ownedBy(owner) } };
  return namespace.api.call(namespace.path('services', idOf(owner)), { method: 'PATCH', body });
}

async function sayIfHopeless(namespace: Namespace, job: KubeJob, { onNote, signal }: Watcher): Promise<void> {
  for (const deadline = Date.now() + FIRST_JUDGEMENT_MS; job.spec.suspend && Date.now() < deadline; ) {
    await sleep(50, signal);
    const workloads = await namespace.workloadsOf([job], signal);
    const workload = workloads?.[0];
    if (!workloads || conditionOf(workload, 'QuotaReserved')) return;
    if (!conditionOf(workload, 'QuotaReserved', 'False')) continue;
    const { detail } = whySuspended(job, workload, []);
    return detail?.startsWith(NEVER) ? onNote?.(detail) : undefined;
  }
}

/** What was made for a Job before it, and may never have become its own. */
export async function deleteCompanions(namespace: Namespace, job: Submission): Promise<void> {
  await deleteSecrets(namespace, job.id);
  if (rankCount(job.spec) > 1)
    await namespace.api.call(namespace.path('services', job.id), { method: 'DELETE' }).catch(tolerate(403, 404));
}
