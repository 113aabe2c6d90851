import { hostname } from 'node:os';
import { shortHash } from '../../model/id.ts';
import { tolerate } from '../../transport/kube/api.ts';
import { secretName, skipSecretName } from './bundle.ts';
import type { Namespace } from './namespace.ts';
import { ID_LABEL, idOf, type KubeJob, MANAGED_BY, type Metadata, ownedBy } from './objects.ts';
import { RECORD_SUFFIX } from './records.ts';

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
    return namespace.create('secrets', body, signal).catch(tolerate(409));
  };
  // All must have answered before a failure is acted on, or a late one would be left behind.
  for (const outcome of await Promise.allSettled(contents.map(create)))
    if (outcome.status === 'rejected') throw outcome.reason;
}

export function adoptSecret(namespace: Namespace, owner: KubeJob, index: number): Promise<unknown> {
  const body = { metadata: { ownerReferences: ownedBy(owner), labels: { [SENDER_LABEL]: null } } };
  return namespace.patch('secrets', secretName(idOf(owner), index), body);
}

/** Word for a Job's later pods, which goes with the Job. */
export function ownedSecret(owner: KubeJob, name: string, stringData: Record<string, string>): object {
  const metadata = { name, labels: { ...MANAGED_BY, [ID_LABEL]: idOf(owner) }, ownerReferences: ownedBy(owner) };
  return { apiVersion: 'v1', kind: 'Secret', metadata, stringData };
}

export async function deleteSecrets(namespace: Namespace, id: string): Promise<void> {
  const request = { method: 'DELETE', query: { labelSelector: `${ID_LABEL}=${id}` } } as const;
  if (await namespace.api.call(namespace.path('secrets'), request).catch(tolerate(403))) return;
  // A role may allow deleting only by name.
  for (const name of [id + RECORD_SUFFIX, skipSecretName(id)])
    await namespace.delete('secrets', name).catch(tolerate(403, 404));
  for (let index = 0; await namespace.delete('secrets', secretName(id, index)).catch(tolerate(403, 404)); ) index++;
}

/** Deletes the Secrets of this state folder's submissions that never became a Job, as when a login expired midway. */
export async function deleteOrphanedSecrets(namespace: Namespace, home: string): Promise<void> {
  const query = { labelSelector: `${SENDER_LABEL}=${senderOf(home)}` };
  const old = (await namespace.listIfAllowed<{ metadata: Metadata }>('secrets', query))?.filter(
    ({ metadata }) => Date.now() - Date.parse(metadata.annotations?.[SENT_AT] ?? '') > ORPHAN_AFTER_MS,
  );
  for (const id of new Set(old?.map(({ metadata }) => metadata.labels?.[ID_LABEL])))
    if (id && !(await hasWorkload(namespace, id))) await deleteSecrets(namespace, id);
}

async function hasWorkload(namespace: Namespace, id: string): Promise<boolean> {
  if ((await namespace.listOfJobs('jobs', [{ id }])).length) return true;
  const spread = await namespace.api
    .list(namespace.pytorchJobsPath, { labelSelector: `${ID_LABEL}=${id}` })
    .catch(tolerate(403, 404));
  return Boolean(spread?.items.length);
}

function senderOf(home: string): string {
  return shortHash(hostname(), home);
}
