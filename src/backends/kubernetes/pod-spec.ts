import { usageError } from '../../errors.ts';
import type { PodSettings, Volume } from '../../model/pod-settings.ts';
import type { Submission } from '../../model/run.ts';
import { SCRATCH_MOUNT } from './objects.ts';
import type { KubeCluster } from './traits.ts';
import { workspaceVolumes } from './workspace/layout.ts';

/** The user `nonroot` of distroless images. Any uid but 0 would do. */
export const UNPRIVILEGED_UID = 65_532;

export type Json = { [key: string]: unknown };

/** Who a pod runs as. Outside a restricted namespace the image decides, since many keep their software in /root. */
export function securityOf(cluster: KubeCluster, { uid, gid, fsGroup }: PodSettings): { pod: Json; container?: Json } {
  const identity = {
    runAsUser: uid,
    runAsGroup: gid,
    fsGroup,
    fsGroupChangePolicy: fsGroup === undefined ? undefined : 'OnRootMismatch',
  };
  if (!cluster.restricted) return { pod: identity };
  return {
    pod: {
      ...identity,
      // OpenShift assigns a uid from the namespace's own range, and refuses any other.
      runAsUser: uid ?? (cluster.assignsUid ? undefined : UNPRIVILEGED_UID),
      runAsNonRoot: true,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    container: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
}

/** The job's own volumes and those of its workspace, by path. */
export function volumesOf(cluster: KubeCluster, job: Submission): Record<string, Volume> {
  const own = job.spec.pod?.volumes ?? {};
  const taken = Object.keys(own).find(
    (path) => /^\/\.sortie(\/|$)/.test(path) || (cluster.workspace && path === cluster.workspacePath),
  );
  if (taken) throw usageError(`sortie mounts a volume of its own at ${taken}.`, 'Give yours another path.');
  return { ...own, ...workspaceVolumes(cluster, job) };
}

/** A pod's volumes and its container's mounts: the scratch folder, and these by path. */
export function storageOf(all: Record<string, Volume>): { volumes: Json[]; mounts: Json[] } {
  const volumes: Json[] = [{ name: 'sortie-pod', emptyDir: {} }];
  const mounts: Json[] = [{ name: 'sortie-pod', mountPath: SCRATCH_MOUNT }];
  // The kubelet never starts a pod that names one claim in two volumes.
  const nameOfClaim = new Map<string, string>();
  for (const [mountPath, volume] of Object.entries(all)) {
    const known = volume.claim && nameOfClaim.get(volume.claim);
    const name = known || `volume-${volumes.length}`;
    if (volume.claim) nameOfClaim.set(volume.claim, name);
    if (!known) volumes.push({ name, ...sourceOf(volume) });
    mounts.push({ name, mountPath, readOnly: volume.readOnly || undefined, subPath: volume.subPath });
  }
  return { volumes, mounts };
}

function sourceOf({ claim, secret, configMap, bytes = 0, storageClass }: Volume): Json {
  if (claim) return { persistentVolumeClaim: { claimName: claim } };
  if (secret) return { secret: { secretName: secret } };
  if (configMap) return { configMap: { name: configMap } };
  const spec = {
    accessModes: ['ReadWriteOnce'],
    storageClassName: storageClass,
    resources: { requests: { storage: quantity(bytes) } },
  };
  return { ephemeral: { volumeClaimTemplate: { spec } } };
}

export function quantity(bytes: number): string {
  const mebibytes = Math.ceil(bytes / 1024 ** 2);
  return mebibytes % 1024 ? `${mebibytes}Mi` : `${mebibytes / 1024}Gi`;
}

/** What lets a pod pull its image and sit on a tainted node. */
export function accessOf({ pullSecrets = [], tolerations = [], serviceAccount }: PodSettings): Json {
  return { imagePullSecrets: pullSecrets.map((name) => ({ name })), tolerations, serviceAccountName: serviceAccount };
}

/** Tables merge by key, lists of named things by name, and any other list is replaced. */
export function mergePatch(base: unknown, patch: unknown): unknown {
  if (isTable(base) && isTable(patch)) {
    return {
      ...base,
      ...Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, mergePatch(base[key], value)])),
    };
  }
  if (!isNamedList(base) || !isNamedList(patch)) return patch;
  // One volume may be mounted at several paths.
  const isSame = (old: Json, item: Json): boolean =>
    old.name === item.name && (item.mountPath ?? old.mountPath) === old.mountPath;
  const merged = base.map((old) => mergePatch(old, patch.find((item) => isSame(old, item)) ?? {}));
  return [...merged, ...patch.filter((item) => !base.some((old) => isSame(old, item)))];
}

/** Leaves out what says nothing, so that a dry run is easy to read. `emptyDir: {}` says something. */
export function withoutBlanks(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutBlanks);
  if (!isTable(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withoutBlanks(inner)] as const);
  const isBlank = (inner: unknown): boolean =>
    inner === undefined || (typeof inner === 'object' && inner !== null && !Object.keys(inner).length);
  return Object.fromEntries(entries.filter(([key, inner]) => key === 'emptyDir' || !isBlank(inner)));
}

export function isTable(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isNamedList(value: unknown): value is Json[] {
  return Array.isArray(value) && value.length > 0 && value.every((item) => isTable(item) && 'name' in item);
}
