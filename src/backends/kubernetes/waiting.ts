import { NEVER } from '../../model/diagnosis.ts';
import type { FailureReason } from '../../model/status.ts';
import { QUEUE_LABEL } from './manifest.ts';
import { conditionOf, type KubeEvent, type KubeJob, type Pod, stateOf, type Workload } from './objects.ts';

/** Why a job has no running pod. */
export interface Wait {
  state: 'queued' | 'starting';
  detail?: string;
  /** Set if the job holds its quota and is unlikely to start. `hopeless` needs no period of grace. */
  trouble?: { reason: FailureReason; hopeless?: boolean; detail?: string };
}

/** `workload` is `hidden` if the user may not read Workloads, and `undefined` if there is none. */
export function whySuspended(job: KubeJob, workload: Workload | 'hidden' | undefined, events: KubeEvent[]): Wait {
  const queue = job.metadata.labels?.[QUEUE_LABEL];
  const queued = (detail: string): Wait => ({ state: 'queued', detail });
  if (!workload || workload === 'hidden') {
    const said = events.findLast(({ type, reason }) => type === 'Warning' || reason === 'Stopped')?.message;
    const why = workload
      ? 'You may not read Workloads here, so its reason is hidden.'
      : 'Kueue has made no Workload for it yet.';
    return queued(`It waits for ${queue ? `the queue ${queue}` : 'admission'}. ${said ?? why}`);
  }
  if (workload.spec.active === false)
    return queued(`${NEVER} Kueue has deactivated it. ${conditionOf(workload, 'Evicted')?.message ?? ''}`.trim());
  const refusal = conditionOf(workload, 'QuotaReserved', 'False');
  if (!refusal?.message)
    return queued(
      conditionOf(workload, 'QuotaReserved') ? 'Kueue has reserved its quota.' : 'Kueue has not looked at it yet.',
    );
  return queued(`${isRefusedForGood(refusal.message) ? `${NEVER} ` : ''}Kueue says: ${refusal.message}`);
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
export function whyNoPod(events: KubeEvent[], schedulerSays?: string): Wait {
  const last = events.findLast(({ reason }) => reason === 'FailedCreate' || reason === 'SuccessfulCreate');
  if (last?.reason !== 'FailedCreate')
    return schedulerSays ? { state: 'queued', detail: schedulerSays } : { state: 'starting' };
  const detail = `Its pod was refused: ${last.message.replace(/^.*?Error creating: (pods "[^"]*" is forbidden: )?/, '')}`;
  if (/violates PodSecurity|security context constraint/.test(detail))
    return { state: 'queued', detail, trouble: { reason: 'rejected', hopeless: true } };
  // A quota frees as other pods end. The other refusals need someone to act.
  if (!/exceeded quota/.test(detail)) return { state: 'queued', detail, trouble: { reason: 'rejected' } };
  return { state: 'queued', detail: exceedsWholeQuota(detail) ? `${NEVER} ${detail}` : detail };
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
  if (unscheduled) {
    const message = (unscheduled.message ?? String(unscheduled.reason)).replace(
      /\.? (no new claims to deallocate, )?preemption: .*/s,
      '.',
    );
    const trouble = /persistentvolumeclaim "[^"]*" not found/.test(message)
      ? ({ reason: 'setup' } as const)
      : undefined;
    // Other schedulers also hold a pod back for its queue's sake.
    const lead = schedulerName === 'default-scheduler' ? 'No node can take its pod' : 'The scheduler says';
    return { state: 'queued', detail: `${lead}: ${message.replace(/\s+/g, ' ').trim()}`, trouble };
  }
  if (!nodeName && schedulerName !== 'default-scheduler')
    return { state: 'queued', detail: events.at(-1)?.message ?? `It waits for ${schedulerName}.` };
  const states = [stateOf(pod), ...(pod.status?.initContainerStatuses ?? []).map(({ state }) => state)];
  const { reason = '', message = reason } =
    states.map((state) => state?.waiting).find((waiting) => /Err|BackOff|Invalid/.test(waiting?.reason ?? '')) ?? {};
  const last = events.at(-1);
  if (/Image|Registry/.test(reason)) {
    const hopeless = reason === 'InvalidImageName' || reason === 'ErrImageNeverPull';
    // The state stays "back-off" all through a later pull, which may well be working.
    const trouble = last?.reason === 'Pulling' && !hopeless ? undefined : ({ reason: 'image', hopeless } as const);
    return { state: 'starting', detail: `Its image cannot be pulled: ${message}`, trouble };
  }
  if (reason)
    return { state: 'starting', detail: `Its container cannot be made: ${message}`, trouble: { reason: 'setup' } };
  if (last?.type === 'Warning') {
    const isMissing = last.reason === 'FailedMount' && /not found|non-existent/.test(last.message);
    return {
      state: 'starting',
      detail: `Its pod is not ready to start: ${last.message}`,
      trouble: isMissing ? { reason: 'setup' } : undefined,
    };
  }
  return { state: 'starting', detail: last?.reason === 'Pulling' ? `${last.message}.` : undefined };
}
