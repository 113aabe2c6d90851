import { hostname } from 'node:os';
import { shortHash } from '../../model/id.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import { secretName, wonSecretName } from './bundle.ts';
import type { Namespace } from './namespace.ts';
import { ID_LABEL, idOf, type KubeJob, MANAGED_BY, type Metadata, ownedBy } from './objects.ts';

/** Until its Job owns it, a Secret names the state folder that made it, and the time on that machine's clock. */
const SENDER_LABEL = 'sortie/sender';
const SENT_AT = 'sortie/sent-at';
/** Far longer than a submission takes from its Secrets to its Job. */
const ORPHAN_AFTER_MS = 600_000;

/** Without `home` they name no sender, and are never taken for orphans: for a workload that will not own them. */
export async function createSecrets(
  namespace: Namespace,
  home: string | undefined,
  id: string,
  contents: Record<string, string>[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const labels = { ...MANAGED_BY, [ID_LABEL]: id, [SENDER_LABEL]: home && senderOf(home) };
  const annotations = { [SENT_AT]: new Date().toISOString() };
  const create = (data: Record<string, string>, index: number): Promise<unknown> => {
    const metadata = { name: secretName(id, index), labels, annotations };
    const body = { apiVersion: 'v1', kind: 'Secret', metadata, immutable: true, data };
    return namespace.api.call(namespace.path('secrets'), { method: 'POST', body, signal }).catch(tolerate(409));
  };
  // All must have answered before a failure is acted on, or a late one would be left behind.
  for (const outcome of await Promise.allSettled(contents.map(create)))
    if (outcome.status === 'rejected') throw outcome.reason;
}

export function adoptSecrets(namespace: Namespace, owner: KubeJob, names: string[]): Promise<unknown> {
  const body = { metadata: { ownerReferences: ownedBy(owner), labels: { [SENDER_LABEL]: null } } };
  return Promise.all(
    names.map((name) => namespace.api.call(namespace.path('secrets', name), { method: 'PATCH', body })),
  );
}

/** Lets the Job's later pods pass their gates with no client. */
export async function createWonSecret(namespace: Namespace, owner: KubeJob): Promise<void> {
  const id = idOf(owner);
  const metadata = {
    name: wonSecretName(id),
    labels: { ...MANAGED_BY, [ID_LABEL]: id },
    ownerReferences: ownedBy(owner),
  };
  const body = { apiVersion: 'v1', kind: 'Secret', metadata, immutable: true, stringData: { won: 'yes' } };
  await namespace.api.call(namespace.path('secrets'), { method: 'POST', body }).catch(tolerate(409));
}

export async function deleteSecrets(namespace: Namespace, id: string): Promise<void> {
  await namespace.api
    .call(namespace.path('secrets'), { method: 'DELETE', query: { labelSelector: `${ID_LABEL}=${id}` } })
    .catch(async (error) => {
      if (!hasStatus(error, 403)) throw error;
      // A role may allow deleting only by name.
      for (
        let index = 0;
        await namespace.api
          .call(namespace.path('secrets', secretName(id, index)), { method: 'DELETE' })
          .catch(tolerate(403, 404));
      )
        index++;
    });
}

/** Deletes the Secrets of this state folder's submissions that never became a Job, as when a login expired midway. */
export async function deleteOrphanedSecrets(namespace: Namespace, home: string): Promise<void> {
  const unowned = await namespace.api
    .list<{ metadata: Metadata }>(namespace.path('secrets'), { labelSelector: `${SENDER_LABEL}=${senderOf(home)}` })
    .catch(tolerate(403));
  const old = unowned?.items.filter(
    ({ metadata }) => Date.now() - Date.parse(metadata.annotations?.[SENT_AT] ?? '') > ORPHAN_AFTER_MS,
  );
  for (const id of new Set(old?.map(({ metadata }) => metadata.labels?.[ID_LABEL])))
    if (id && !(await hasWorkload(namespace, id))) await deleteSecrets(namespace, id);
}

async function hasWorkload(namespace: Namespace, id: string): Promise<boolean> {
  if ((await namespace.listByIds('jobs', [id])).length) return true;
  const spread = await namespace.api
    .list(namespace.pytorchJobsPath, { labelSelector: `${ID_LABEL}=${id}` })
    .catch(tolerate(403, 404));
  return Boolean(spread?.items.length);
}

function senderOf(home: string): string {
  return shortHash(hostname(), home);
}
