import type { JobCounts, QueueLoad } from '../../model/capacity.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import type { Pod } from '../kubernetes/objects.ts';
import { type Listed, stageOf } from './listing.ts';

const NUMBER = String.raw`([\d.]+(?:e[+-]?\d+)?)`;
const REQUESTED = new RegExp(`orkload requested ${NUMBER}`);
const ALLOWED = new RegExp(`(?:quota|Limit) is ${NUMBER}`);

/** For a reason of Run:ai's or KAI's own, which they give for a workload and for its pods. */
export function ofRunaiReason(detail = ''): Diagnosis | undefined {
  if (/NonPreemptibleOverQuota/.test(detail))
    return ofBound(detail, "A job that cannot be preempted must fit its queue's quota.", [
      'With --preemptible it may use idle GPUs beyond the quota.',
    ]);
  if (/OverLimit/.test(detail))
    return ofBound(detail, 'It would take its queue past its limit.', ['Ask for less, or use other --node-pools.']);
  if (/QueueDoesNotExist/.test(detail))
    return { outlook: 'blocked', facts: [], advice: ["Check the cluster's project, and --queue."] };
  if (/says it is stopped/.test(detail)) return { outlook: 'blocked', facts: [], advice: ['Resume it in Run:ai.'] };
  return undefined;
}

/** Not every release gives the figures. */
function ofBound(detail: string, rule: string, advice: string[]): Diagnosis {
  const spare = Number(ALLOWED.exec(detail)?.[1]) - Number(REQUESTED.exec(detail)?.[1]);
  if (spare < 0) return { outlook: 'no', facts: [`${rule} It asks for more than all of that.`], advice };
  const facts = [`${rule} It starts if other jobs free enough of that.`];
  return { outlook: spare >= 0 ? 'yes' : 'unknown', facts, advice };
}

/** Each node pool has a scheduler of its own, so nothing answers a pod that names a wrong one. */
export function ofSilentScheduler([pool]: string[], detail = ''): Diagnosis | undefined {
  if (!pool || !/^It waits for \S+-scheduler/.test(detail)) return undefined;
  const facts = [`No scheduler has looked at it yet. None will, unless the cluster has a node pool ${pool}.`];
  return { outlook: 'unknown', facts, advice: ['Check --node-pools, or gpu_pools for the type in --gpus.'] };
}

export function countWorkloads(listed: Listed[]): JobCounts {
  return {
    running: listed.filter((each) => stageOf(each) === 'active' || stageOf(each) === 'starting').length,
    waiting: listed.filter(({ phase }) => ['creating', 'pending', 'resuming'].includes(phase)).length,
  };
}

/** `pods` are those that have not ended. */
export function countPods(pods: Pod[]): JobCounts {
  const running = pods.filter(({ spec }) => spec?.nodeName).length;
  return { running, waiting: pods.length - running };
}

/** A project is Run:ai's queue. Only the control plane knows its quota. */
export function projectLoad(name: string, counts: JobCounts): QueueLoad {
  return { name, open: true, ...counts, maxSeconds: null, usedGpus: null, freeGpus: null, totalGpus: null };
}
