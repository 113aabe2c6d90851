import { isKind, SortieError } from '../../errors.ts';
import { NameInUse, nativeNameOf } from '../../model/native-name.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Submission } from '../../model/run.ts';
import { sleep } from '../../system/time.ts';
import { ApiError, tolerate } from '../../transport/kube/api.ts';
import { Unconfirmed } from '../backend.ts';
import type { Namespace, Scope } from './namespace.ts';
import { conditionOf, idOf, type KubeJob, ownedBy } from './objects.ts';
import type { Json } from './pod-spec.ts';
import { markAccepted } from './records.ts';
import { adoptSecret, createSecrets } from './secrets.ts';
import { whySuspended } from './waiting.ts';
import { claimManifest } from './workspace/claims.ts';

/** Kueue judges a Workload that is first in its queue within milliseconds, or within seconds when it is busy. */
const FIRST_JUDGEMENT_MS = 3000;

export interface Creation {
  /** The API's collection that the manifest goes to. */
  path: string;
  manifest: Json;
  service: Json | undefined;
  contents: Record<string, string>[];
}

/** The Secrets come before their owner: a pod that finds one missing backs off for seconds. Doing it twice is safe. */
export async function createJob(
  { cluster, namespace, surroundings }: Scope,
  job: Submission,
  { path, manifest, service, contents }: Creation,
  watcher: Watcher,
): Promise<void> {
  const [id, name] = [job.id, nativeNameOf(job)];
  const { signal, onNote } = watcher;
  let created: KubeJob | undefined;
  try {
    await createSecrets(namespace, surroundings.home, id, contents, signal);
    if (service) await namespace.create('services', service, signal).catch(tolerate(409));
    const query = { fieldValidation: 'Strict' };
    const request = { method: 'POST', body: manifest, query, signal, onWarning: onNote } as const;
    created = await namespace.api.call<KubeJob>(path, request).catch(tolerate(409));
    created ??= await namespace.getJob(name, signal, path);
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
      ...contents.map((_, index) => adoptSecret(namespace, created, index)),
      service && namespace.patch('services', id, { metadata: { ownerReferences: ownedBy(created) } }),
      job.owner && markAccepted(namespace, job, claimManifest(cluster, job) ? undefined : ownedBy(created)),
      sayIfHopeless(namespace, created, watcher),
    ]);
}

async function sayIfHopeless(namespace: Namespace, job: KubeJob, { onNote, signal }: Watcher): Promise<void> {
  for (const deadline = Date.now() + FIRST_JUDGEMENT_MS; job.spec.suspend && Date.now() < deadline; ) {
    await sleep(50, signal);
    const workloads = await namespace.workloadsOf([job], signal);
    const workload = workloads?.[0];
    if (!workloads || conditionOf(workload, 'QuotaReserved')) return;
    if (!conditionOf(workload, 'QuotaReserved', 'False')) continue;
    const { detail = '', waitReason } = whySuspended(job, workload, []);
    return waitReason === 'impossible' ? onNote?.(detail) : undefined;
  }
}
