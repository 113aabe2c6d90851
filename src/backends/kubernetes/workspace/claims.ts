import { SortieError } from '../../../errors.ts';
import { splitId } from '../../../model/id.ts';
import { nodeCount } from '../../../model/ranks.ts';
import type { Submission } from '../../../model/run.ts';
import { sleep } from '../../../system/time.ts';
import { hasStatus, tolerate } from '../../../transport/kube/api.ts';
import type { Namespace, Scope } from '../namespace.ts';
import { ID_LABEL, isOver, MANAGED_BY, type Metadata, type Pod } from '../objects.ts';
import { type Json, quantity, withoutBlanks } from '../pod-spec.ts';
import type { KubeCluster } from '../traits.ts';
import { accessModeOf, claimName, hasVolumePerPod, POD_VOLUME, VOLUME_FINALIZER, VOLUME_LABEL } from './layout.ts';

/** The volume claims that sortie makes under `workspace = "auto"`. */

export const DEFAULT_VOLUME_BYTES = 50 * 1024 ** 3;
/** A provisioner that binds at once takes a few seconds. */
const BINDING_MS = 10_000;
const FIRST_PODS_MS = 3000;

export interface Claim {
  metadata: Metadata;
  spec: { storageClassName?: string; volumeName?: string; accessModes: string[] };
  status?: { phase?: string };
}

export function claimSpec({ autoWorkspace }: KubeCluster, accessMode: string): Json {
  return {
    accessModes: [accessMode],
    storageClassName: autoWorkspace?.storageClass,
    resources: { requests: { storage: quantity(autoWorkspace?.bytes ?? DEFAULT_VOLUME_BYTES) } },
  };
}

export function claimLabels({ id, spec }: Submission): Record<string, string> {
  return { ...spec.pod?.labels, ...MANAGED_BY, [ID_LABEL]: id };
}

/** It has no owner: it must outlast a Job that someone deletes. */
export function claimManifest(cluster: KubeCluster, job: Submission): Json | undefined {
  if (!cluster.autoWorkspace || hasVolumePerPod(cluster, job.spec)) return undefined;
  return withoutBlanks({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: claimName(job.id), namespace: cluster.namespace, labels: claimLabels(job) },
    spec: claimSpec(cluster, accessModeOf(cluster, job.spec)),
  }) as Json;
}

/** Doing it twice makes one. Only the first call gives it. */
export async function createClaim(namespace: Namespace, body: Json, signal?: AbortSignal): Promise<Claim | undefined> {
  try {
    return await namespace.create<Claim>('persistentvolumeclaims', body, signal);
  } catch (error) {
    if (!hasStatus(error, 403, 409, 422)) throw error;
    // A quota that the first request has filled refuses the second before its name is compared.
    if (error.status === 409 || (await getClaim(namespace, (body.metadata as Metadata).name, signal))) return undefined;
    throw new SortieError(
      'rejected',
      error.message.replace(': ', " refused a volume for the job's files: "),
      "Free other jobs' volumes with sortie wait and sortie gc, or set a smaller workspace_size.",
    );
  }
}

export function getClaim(namespace: Namespace, name: string, signal?: AbortSignal): Promise<Claim | undefined> {
  return namespace.get<Claim>('persistentvolumeclaims', name, signal).catch(tolerate(404));
}

/** `late` is a class that makes the volume only where a pod is to run. */
export async function awaitBinding(
  namespace: Namespace,
  name: string,
  signal?: AbortSignal,
): Promise<'bound' | 'late' | 'refused' | 'slow'> {
  for (const deadline = performance.now() + BINDING_MS; performance.now() < deadline; await sleep(100, signal)) {
    const claim = await getClaim(namespace, name, signal);
    if (!claim) break;
    if (claim.spec.volumeName) return 'bound';
    const reasons = (await namespace.eventsOf(claim.metadata.uid, signal)).map(({ reason }) => reason);
    if (reasons.includes('WaitForFirstConsumer')) return 'late';
    if (reasons.includes('ProvisioningFailed')) return 'refused';
  }
  return 'slow';
}

/** The claims that one rank's pods have had, oldest first. A Job names a pod `NAME-RANK-XXXXX`. */
export async function claimsOfRank(namespace: Namespace, part: string, signal?: AbortSignal): Promise<Claim[]> {
  const ofRank = new RegExp(`-${splitId(part).indices[0]}-[a-z0-9]{5}-${POD_VOLUME}$`);
  return (await namespace.listOfJobs<Claim>('persistentvolumeclaims', [{ id: part }], signal))
    .filter(({ metadata }) => ofRank.test(metadata.name))
    .sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp));
}

export function claimOfPod({ metadata }: Pod): string {
  return `${metadata.name}-${POD_VOLUME}`;
}

/** Makes the claims that these pods own outlast them, and then lets the pods go when they are told to. */
export async function adoptClaims(namespace: Namespace, pods: Pod[], signal?: AbortSignal): Promise<void> {
  const adopt = async (pod: Pod): Promise<void> => {
    const claim = await getClaim(namespace, claimOfPod(pod), signal);
    if (!claim && !isOver(pod) && !pod.metadata.deletionTimestamp) return;
    if (claim) {
      // The kubelet mounts it only while the pod is among its owners. The collector spares what has one owner left.
      const { name, uid, ownerReferences = [] } = claim.metadata;
      const itself = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, uid };
      const body = { metadata: { ownerReferences: [...ownerReferences.filter((owner) => owner.uid !== uid), itself] } };
      await namespace.patch('persistentvolumeclaims', name, body, signal).catch(tolerate(404));
    }
    await letGo(namespace, pod, signal);
  };
  await Promise.all(pods.filter(isHeld).map(adopt));
}

/** For a Job that has just been made. One that waits in a queue has no pods yet, and is left to later commands. */
export async function adoptFirstClaims(namespace: Namespace, job: Submission, signal?: AbortSignal): Promise<void> {
  for (const deadline = performance.now() + FIRST_PODS_MS; performance.now() < deadline; await sleep(100, signal)) {
    const pods = await namespace.podsOf(job.id, signal);
    if (pods.length >= nodeCount(job.spec) && !pods.some(isHeld)) return;
    await adoptClaims(namespace, pods, signal);
  }
}

/** The provisioner's word on a claim that has no volume. */
export async function whyUnbound(namespace: Namespace, name: string): Promise<string | undefined> {
  const claim = await getClaim(namespace, name);
  if (!claim || claim.spec.volumeName) return undefined;
  return (await namespace.eventsOf(claim.metadata.uid)).findLast(({ type }) => type === 'Warning')?.message;
}

/** After the Job has been deleted. A claim stays for as long as any pod names it, so its helper pods go too. */
export async function deleteClaims(scope: Scope, job: Submission): Promise<void> {
  if (!scope.cluster.autoWorkspace) return;
  const { cluster, namespace } = scope;
  const isPerPod = hasVolumePerPod(cluster, job.spec);
  if (isPerPod) await Promise.all((await namespace.podsOf(job.id)).filter(isHeld).map((pod) => letGo(namespace, pod)));
  const names = isPerPod
    ? (await namespace.listOfJobs<Claim>('persistentvolumeclaims', [job])).map(({ metadata }) => metadata.name)
    : [claimName(job.id)];
  await Promise.all([...names.map((name) => deleteClaim(namespace, name)), dismissHelperPods(namespace, job.id)]);
}

export async function deleteClaim(namespace: Namespace, name: string): Promise<void> {
  await namespace.delete('persistentvolumeclaims', name).catch(tolerate(404));
}

/** Without the right to do so, they leave by themselves once idle. */
export async function dismissHelperPods(namespace: Namespace, id: string): Promise<void> {
  const query = { labelSelector: `${VOLUME_LABEL}=${id}`, propagationPolicy: 'Background' };
  await namespace.api.call(namespace.path('jobs'), { method: 'DELETE', query }).catch(tolerate(403));
}

export function isHeld({ metadata }: Pod): boolean {
  return Boolean(metadata.finalizers?.includes(VOLUME_FINALIZER));
}

/** The version guards the Job controller's own finalizer, which it may be removing just now. */
async function letGo(namespace: Namespace, seen: Pod, signal?: AbortSignal): Promise<void> {
  const { name } = seen.metadata;
  for (let pod: Pod | undefined = seen; pod && isHeld(pod); ) {
    const { resourceVersion, finalizers } = pod.metadata;
    const body = { metadata: { resourceVersion, finalizers: finalizers?.filter((each) => each !== VOLUME_FINALIZER) } };
    if (await namespace.patch('pods', name, body, signal).catch(tolerate(404, 409))) return;
    pod = await namespace.get<Pod>('pods', name, signal).catch(tolerate(404));
  }
}
