import type { Diagnosis } from '../../model/diagnosis.ts';
import type { Wait } from '../kubernetes/waiting.ts';

const NUMBER = String.raw`([\d.]+(?:e[+-]?\d+)?)`;
const REQUESTED = new RegExp(`orkload requested ${NUMBER}`);
const ALLOWED = new RegExp(`(?:quota|Limit) is ${NUMBER}`);

/** For a reason of Run:ai's or KAI's own, which they give for a workload and for its pods. */
export function ofRunaiWait({ said, waitReason }: Wait, [pool]: string[]): Diagnosis | undefined {
  if (waitReason === 'hold') return { outlook: 'blocked', facts: [], advice: ['Resume it in Run:ai.'] };
  // Each node pool has a scheduler of its own, so nothing answers a pod that names a wrong one.
  if (said === '' && pool) {
    const facts = [`No scheduler has looked at it yet. None will, unless the cluster has a node pool ${pool}.`];
    return { outlook: 'unknown', facts, advice: ['Check --node-pools, or gpu_pools for the type in --gpus.'] };
  }
  if (!said) return undefined;
  if (/NonPreemptibleOverQuota/.test(said))
    return ofBound(said, "A job that cannot be preempted must fit its queue's quota.", [
      'With --preemptible it may use idle GPUs beyond the quota.',
    ]);
  if (/OverLimit/.test(said))
    return ofBound(said, 'It would take its queue past its limit.', ['Ask for less, or use other --node-pools.']);
  if (/QueueDoesNotExist/.test(said))
    return { outlook: 'blocked', facts: [], advice: ["Check the cluster's project, and --queue."] };
  return undefined;
}

/** Not every release gives the figures. */
function ofBound(said: string, rule: string, advice: string[]): Diagnosis {
  const spare = Number(ALLOWED.exec(said)?.[1]) - Number(REQUESTED.exec(said)?.[1]);
  if (spare < 0) return { outlook: 'no', facts: [`${rule} It asks for more than all of that.`], advice };
  const facts = [`${rule} It starts if other jobs free enough of that.`];
  return { outlook: spare >= 0 ? 'yes' : 'unknown', facts, advice };
}
