import type { JobCounts, QueueLoad } from '../../job/capacity.ts';
import type { Diagnosis } from '../../job/diagnosis.ts';
import type { Pod } from '../kubernetes/objects.ts';
import { type Listed, stageOf } from './listing.ts';

/** Run:ai's own reasons, which it gives for a workload and for its pods. */
const REASONS: [RegExp, Diagnosis][] = [
  [
    /NonPreemptibleOverQuota/,
    {
      outlook: 'unknown',
      facts: [
        "A job that cannot be preempted must fit the project's quota. It starts if other jobs free enough of that.",
      ],
      advice: ['With --preemptible it may use idle GPUs beyond the quota.'],
    },
  ],
  [
    /OverLimit/,
    {
      outlook: 'unknown',
      facts: ['It would take the project past its limit. It starts if other jobs free enough of that.'],
      advice: ['Ask for less, or use other --node-pools.'],
    },
  ],
  [/says it is stopped/, { outlook: 'blocked', facts: [], advice: ['Resume it in Run:ai.'] }],
];

export function ofRunaiReason(detail = ''): Diagnosis | undefined {
  return REASONS.find(([pattern]) => pattern.test(detail))?.[1];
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
