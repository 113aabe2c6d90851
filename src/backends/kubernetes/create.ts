import { isKind, SortieError } from '../../errors.ts';
import { NEVER } from '../../model/diagnosis.ts';
import { NameInUse } from '../../model/native-name.ts';
import type { Watcher } from '../../model/progress.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import { sleep } from '../../system/time.ts';
import { ApiError, tolerate } from '../../transport/kube/api.ts';
import { Unconfirmed } from '../backend.ts';
import { secretName } from './bundle.ts';
import type { Namespace } from './namespace.ts';
import { conditionOf, idOf, type KubeJob, ownedBy } from './objects.ts';
import type { Json } from './pod-spec.ts';
import { adoptSecrets, createSecrets, deleteSecrets } from './secrets.ts';
import { whySuspended } from './waiting.ts';

/** Kueue judges a Workload that is first in its queue within milliseconds, or within seconds when it is busy. */
const FIRST_JUDGEMENT_MS = 3000;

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
  if (nodeCount(job.spec) > 1)
    await namespace.api.call(namespace.path('services', job.id), { method: 'DELETE' }).catch(tolerate(403, 404));
}
