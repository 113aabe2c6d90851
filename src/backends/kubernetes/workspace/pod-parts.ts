import type { Submission } from '../../../model/run.ts';
import { helperResources } from '../limit-ranges.ts';
import { CONTAINER, ID_LABEL } from '../objects.ts';
import { type Json, UNPRIVILEGED_UID } from '../pod-spec.ts';
import type { KubeCluster } from '../traits.ts';
import { claimLabels, claimSpec } from './claims.ts';
import { hasVolumePerPod, isTiedToOneNode, POD_VOLUME, VOLUME_FINALIZER, VOLUME_LABEL } from './layout.ts';

/** What a volume of sortie's own adds to a job's pod template, as a patch. */
export function ownVolumeParts(cluster: KubeCluster, job: Submission, template: Json): Json {
  if (!cluster.autoWorkspace) return {};
  const metadata = { labels: { [VOLUME_LABEL]: job.id } };
  const spec = {
    ...writeAccess(cluster, job, template),
    ...(isTiedToOneNode(cluster, job.spec) && { affinity: besidePodsWith({ [ID_LABEL]: job.id }) }),
  };
  if (!hasVolumePerPod(cluster, job.spec)) return { metadata, spec };
  const volumeClaimTemplate = { metadata: { labels: claimLabels(job) }, spec: claimSpec(cluster, 'ReadWriteOnce') };
  return {
    metadata: { ...metadata, finalizers: [VOLUME_FINALIZER] },
    spec: {
      ...spec,
      containers: [{ name: CONTAINER, volumeMounts: [{ name: POD_VOLUME, mountPath: cluster.workspacePath }] }],
      volumes: [{ name: POD_VOLUME, ephemeral: { volumeClaimTemplate } }],
    },
  };
}

/** A pod that has these labels itself may go anywhere while no other has them. */
export function besidePodsWith(matchLabels: Record<string, string>): Json {
  const term = { labelSelector: { matchLabels }, topologyKey: 'kubernetes.io/hostname' };
  return { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
}

/**
 * A new disk belongs to root. `fsGroup` lets any user write to it, but would also change the owner of every file on
 * the job's other claims. OpenShift sets it by itself.
 */
function writeAccess(cluster: KubeCluster, { spec }: Submission, template: Json): Json {
  const { uid, gid, fsGroup, pullPolicy } = spec.pod ?? {};
  if (cluster.assignsUid || fsGroup !== undefined || uid === 0) return {};
  const hasOtherClaims = Object.values(spec.pod?.volumes ?? {}).some(({ claim }) => claim) || spec.pod?.patches?.length;
  if (!hasOtherClaims)
    return { securityContext: { fsGroup: gid ?? uid ?? UNPRIVILEGED_UID, fsGroupChangePolicy: 'OnRootMismatch' } };
  if (uid === undefined || cluster.restricted) return {};
  const { containers } = template.spec as { containers: { volumeMounts: Json[] }[] };
  const mount = containers[0]?.volumeMounts.find(({ mountPath }) => mountPath === cluster.workspacePath);
  const opener = {
    name: 'sortie-open-volume',
    image: spec.image,
    imagePullPolicy: pullPolicy,
    // A file server may not take root for root, and then decides by itself who may write.
    command: ['sh', '-c', `chown ${uid} ${cluster.workspacePath} || :`],
    resources: helperResources(cluster),
    securityContext: { runAsUser: 0 },
    volumeMounts: [mount ?? { name: POD_VOLUME, mountPath: cluster.workspacePath }],
  };
  return { initContainers: [opener] };
}
