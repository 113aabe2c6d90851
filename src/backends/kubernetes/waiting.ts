import { type Diagnosis, NEVER } from '../../model/diagnosis.ts';
import type { FailureReason, WaitReason } from '../../model/status.ts';
import { QUEUE_LABEL } from './manifest.ts';
import { conditionOf, type KubeEvent, type KubeJob, type Pod, stateOf, type Workload } from './objects.ts';

/** Why a job has no running pod. The words of Kubernetes and Kueue become codes here. */
export interface Wait {
  state: 'queued' | 'starting';
  detail?: string;
  waitReason?: WaitReason;
  /** Where the words tell more than `waitReason` of whether it will start. */
  outlook?: Diagnosis['outlook'];
  /** The words of a scheduler other than the default one. Empty if it has not looked at the pod. */
  said?: string;
  /** Set if the job holds its quota and is unlikely to start. `hopeless` needs no period of grace. */
  trouble?: { reason: FailureReason; hopeless?: boolean; detail?: string };
}

function queued(detail: string, waitReason?: WaitReason): Wait {
  return { state: 'queued', detail: waitReason === 'impossible' ? `${NEVER} ${detail}` : detail, waitReason };
}

/** `workload` is `hidden` if the user may not read Workloads, and `undefined` if there is none. */
export function whySuspended(job: KubeJob, workload: Workload | 'hidden' | undefined, events: KubeEvent[]): Wait {
  const queue = job.metadata.labels?.[QUEUE_LABEL];
  if (!workload || workload === 'hidden') {
    const said = events.findLast(({ type, reason }) => type === 'Warning' || reason === 'Stopped')?.message;
    const why = workload
      ? 'You may not read Workloads here, so its reason is hidden.'
      : 'Kueue has made no Workload for it yet.';
    return queued(`It waits for ${queue ? `the queue ${queue}` : 'admission'}. ${said ?? why}`);
  }
  if (workload.spec.active === false)
    return queued(`Kueue has deactivated it. ${conditionOf(workload, 'Evicted')?.message ?? ''}`.trim(), 'impossible');
  const refusal = conditionOf(workload, 'QuotaReserved', 'False');
  if (!refusal?.message)
    return queued(
      conditionOf(workload, 'QuotaReserved') ? 'Kueue has reserved its quota.' : 'Kueue has not looked at it yet.',
    );
  const forNow = /insufficient unused quota/.test(refusal.message) ? 'limit' : undefined;
  return queued(`Kueue says: ${refusal.message}`, isRefusedForGood(refusal.message) ? 'impossible' : forNow);
}

/** Whether Kueue's reason for not admitting a Workload holds however many others end. */
export function isRefusedForGood(message: string): boolean {
  const isForGood =
    /maximum capacity|unavailable in ClusterQueue|doesn't match|doesn't exist|untolerated taint|resources validation failed|LimitRange/.test(
      message,
    );
  // With several flavors, the message has a part for each, and one that is merely full will do in time.
  const flavorsWith = (part: RegExp) => [...message.matchAll(part)].map(([, flavor]) => flavor);
  const tooSmall = flavorsWith(/insufficient quota for \S+ in flavor ([^\s,]+)/g);
  const full = flavorsWith(/insufficient unused quota for \S+ in flavor ([^\s,]+)/g);
  const mayFree = /Pending the preemption/.test(message) || full.some((flavor) => !tooSmall.includes(flavor));
  return isForGood && !mayFree;
}

/** For a Job that may run. `events` are the Job's. */
export function whyNoPod(events: KubeEvent[], waiting?: KubeJob['waiting']): Wait {
  const last = events.findLast(({ reason }) => reason === 'FailedCreate' || reason === 'SuccessfulCreate');
  if (last?.reason !== 'FailedCreate') return { state: waiting ? 'queued' : 'starting', ...waiting };
  const refusal = last.message.replace(/^.*?Error creating: (pods "[^"]*" is forbidden: )?/, '');
  const detail = `Its pod was refused: ${refusal}`;
  if (/violates PodSecurity|security context constraint/.test(refusal))
    return { ...queued(detail), trouble: { reason: 'rejected', hopeless: true } };
  // A quota frees as other pods end. The other refusals need someone to act.
  if (!/exceeded quota/.test(refusal)) return { ...queued(detail), trouble: { reason: 'rejected' } };
  return exceedsWholeQuota(refusal) ? queued(detail, 'impossible') : { ...queued(detail, 'limit'), outlook: 'yes' };
}

/** Reads `requested: R=2, used: R=0, limited: R=1`. Amounts with different units are not compared. */
function exceedsWholeQuota(refusal: string): boolean {
  const [, requested = '', limited = ''] = /requested: (\S+), used: \S+, limited: (\S+)/.exec(refusal) ?? [];
  const amounts = (list: string) => [...list.matchAll(/([^,=]+)=(\d+)([a-zA-Z]*)/g)];
  return amounts(requested).some(([, resource, wanted, unit]) =>
    amounts(limited).some((limit) => limit[1] === resource && limit[3] === unit && Number(wanted) > Number(limit[2])),
  );
}

/** `events` are the pod's. */
export function whyNotStarted(pod: Pod, events: KubeEvent[]): Wait {
  const { nodeName, schedulerName = 'default-scheduler' } = pod.spec ?? {};
  const unscheduled = conditionOf(pod, 'PodScheduled', 'False');
  const last = events.at(-1);
  const isDefault = schedulerName === 'default-scheduler';
  if (unscheduled) {
    const whole = unscheduled.message ?? String(unscheduled.reason);
    const message = whole
      .replace(/\.? (no new claims to deallocate, )?preemption: .*/s, '.')
      .replace(/\s+/g, ' ')
      .trim();
    const lacksClaim = /persistentvolumeclaim "[^"]*" not found/.test(message);
    const isFull = /Insufficient|enough resources|Too many pods/.test(message);
    const waitReason = lacksClaim || /unbound immediate/.test(message) ? 'volume' : isFull ? 'resources' : undefined;
    // Other schedulers also hold a pod back for its queue's sake.
    const wait = queued(`${isDefault ? 'No node can take its pod' : 'The scheduler says'}: ${message}`, waitReason);
    return { ...wait, said: isDefault ? undefined : message, trouble: lacksClaim ? { reason: 'setup' } : undefined };
  }
  if (!nodeName && !isDefault)
    return { ...queued(last?.message ?? `It waits for ${schedulerName}.`), said: last?.message ?? '' };
  const states = [stateOf(pod), ...(pod.status?.initContainerStatuses ?? []).map(({ state }) => state)];
  const { reason = '', message = reason } =
    states.map((state) => state?.waiting).find((waiting) => /Err|BackOff|Invalid/.test(waiting?.reason ?? '')) ?? {};
  if (/Image|Registry/.test(reason)) {
    const wait: Wait = { state: 'starting', detail: `Its image cannot be pulled: ${message}`, waitReason: 'image' };
    const hopeless = reason === 'InvalidImageName' || reason === 'ErrImageNeverPull';
    // The state stays "back-off" all through a later pull, which may well be working.
    if (last?.reason === 'Pulling' && !hopeless) return wait;
    const isForGood = hopeless || /not found|denied|unauthorized|manifest unknown/i.test(message);
    return { ...wait, outlook: isForGood ? 'no' : undefined, trouble: { reason: 'image', hopeless } };
  }
  if (reason)
    return { state: 'starting', detail: `Its container cannot be made: ${message}`, trouble: { reason: 'setup' } };
  if (last?.reason === 'Pulling')
    return { state: 'starting', detail: `${last.message}.`, waitReason: 'image', outlook: 'yes' };
  if (last?.type !== 'Warning') return { state: 'starting' };
  const isMissing = last.reason === 'FailedMount' && /not found|non-existent/.test(last.message);
  return {
    state: 'starting',
    detail: `Its pod is not ready to start: ${last.message}`,
    waitReason: /^Failed(Mount|AttachVolume)/.test(last.reason) ? 'volume' : undefined,
    trouble: isMissing ? { reason: 'setup' } : undefined,
  };
}
