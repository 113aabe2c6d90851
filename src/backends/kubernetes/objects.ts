import type { Status } from '../../model/status.ts';

/** The parts of Kubernetes objects that sortie reads, and the names that it gives its own. */

export const ID_LABEL = 'sortie/id';
export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'sortie' };
/** `REASON: WHY`, on a Job that sortie ended because its pod could not start. */
export const GAVE_UP = 'sortie/gave-up';
export const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';
export const CONTAINER = 'job';
/** In every pod: the job's Secrets, and an empty folder that any user can write. */
export const SECRETS_MOUNT = '/.sortie/in';
export const SCRATCH_MOUNT = '/.sortie/pod';
/** A pod that a scheduler's command made has no such mounts, and keeps both folders here. */
export const COMMAND_POD_HOME = '/tmp/.sortie';
/** Shell words for the two folders, in a pod of either kind. */
export const FILES_WORD = `\${SORTIE_POD:-/.sortie}/in`;
export const SCRATCH_WORD = `\${SORTIE_POD:-/.sortie}/pod`;
export const PYTORCH_CONTAINER = 'pytorch';
/** An init container that only has the image pulled. */
export const PULL_CONTAINER = 'sortie-pull';
/** The exit code of a container that was killed, or deleted before it started. */
export const KILLED = 137;

/** How long a pod's status may take to show that its container has started or ended. */
export const STATUS_LAG_MS = 20_000;

export interface Metadata {
  name: string;
  uid: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { uid: string }[];
  finalizers?: string[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface KubeJob {
  apiVersion?: string;
  kind?: string;
  /** Why it has no pod, where a scheduler other than Kueue says so. `said` is that one's own words. */
  waiting?: Pick<Status, 'detail' | 'waitReason'> & { said?: string };
  /** Its pod exits 0 after some failures too, so `Complete` is no proof of success. */
  hidesOutcome?: boolean;
  metadata: Metadata;
  spec: { suspend?: boolean; completions?: number };
  status?: {
    conditions?: Condition[];
    active?: number;
    terminating?: number;
    failed?: number;
    completedIndexes?: string;
    failedIndexes?: string;
  };
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: string };
  terminated?: { exitCode: number; reason?: string; message?: string; startedAt?: string; finishedAt?: string };
}

export interface Pod {
  /** Why its state could not be found out, where each pod is asked about by itself. */
  unreadable?: string;
  /** Where its container was started again in place: how many starts came before this one, and whether one came after. */
  restarts?: number;
  isEarlierStart?: boolean;
  metadata: Metadata;
  spec?: { nodeName?: string; schedulerName?: string; containers?: { name: string }[] };
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    conditions?: Condition[];
    containerStatuses?: { name: string; state?: ContainerState; lastState?: ContainerState; restartCount?: number }[];
    initContainerStatuses?: { name: string; state?: ContainerState }[];
  };
}

export interface Workload {
  metadata: Metadata;
  spec: { active?: boolean };
  status?: { conditions?: Condition[]; schedulingStats?: { evictions?: { reason?: string; count: number }[] } };
}

export interface KubeEvent {
  type: string;
  reason: string;
  message: string;
  lastTimestamp?: string | null;
  eventTime?: string | null;
  series?: { lastObservedTime: string };
}

export function ownedBy({ apiVersion = 'batch/v1', kind = 'Job', metadata }: KubeJob): unknown[] {
  return [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
}

export function conditionOf(
  object: { status?: { conditions?: Condition[] } } | undefined,
  type: string,
  status = 'True',
): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type && condition.status === status);
}

/** The container that runs the job. A scheduler's command names it itself. */
export function containerOf({ spec }: Pod): string {
  const names = spec?.containers?.map(({ name }) => name) ?? [];
  return names.find((name) => name === CONTAINER || name === PYTORCH_CONTAINER) ?? names[0] ?? CONTAINER;
}

export function stateOf(pod: Pod | undefined): ContainerState {
  return pod?.status?.containerStatuses?.find(({ name }) => name === containerOf(pod))?.state ?? {};
}

export function isRunning(pod: Pod): boolean {
  return Boolean(stateOf(pod).running) && !isOver(pod);
}

export function isOver(pod: Pod): boolean {
  return Boolean(stateOf(pod).terminated) || pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded';
}

/** The kubelet reports a start some time after it, so such a pod's command may be running, or even over. */
export function mayHaveStarted(pod: Pod | undefined): boolean {
  if (!pod?.spec?.nodeName || isRunning(pod) || isOver(pod)) return false;
  return /^(ContainerCreating|PodInitializing|)$/.test(stateOf(pod).waiting?.reason ?? '');
}

/** When its container started. One that could not be started has the start of the epoch, or no time. */
export function startOf(pod: Pod | undefined): string | undefined {
  const { running, terminated } = stateOf(pod);
  const time = Date.parse((running ?? terminated)?.startedAt ?? '');
  return time > 0 ? new Date(time).toISOString() : undefined;
}

/** Oldest first. Times are in whole seconds, so of two from one second, the one that is over came first. */
export function inOrder(pods: Pod[]): Pod[] {
  return pods.toSorted(
    (a, b) =>
      a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp) || Number(isOver(b)) - Number(isOver(a)),
  );
}

/** The id of the job that an object belongs to. Empty for a stranger's. */
export function idOf({ metadata }: { metadata: Metadata }): string {
  return metadata.labels?.[ID_LABEL] ?? '';
}
