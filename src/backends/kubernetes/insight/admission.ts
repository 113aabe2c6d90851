import { adviceOnQueues, type Diagnosis, type Position, someOf } from '../../../model/diagnosis.ts';
import { countOf } from '../../../text/format.ts';
import { conditionOf, type KubeEvent } from '../objects.ts';
import { isRefusedForGood } from '../waiting.ts';
import { loadOf } from './capacity.ts';
import { amountOf, type ClusterQueue, type LocalQueue, type QueuedWorkload } from './objects.ts';
import { flagFor } from './placement.ts';

/** What is known of a Job that Kueue has not admitted. Each list is left out if the user may not read it. */
export interface Admission {
  queue: string;
  jobUid: string;
  gpuResource: string;
  workloads?: QueuedWorkload[];
  /** Read in place of the Workload. */
  workloadEvents: KubeEvent[];
  localQueues?: LocalQueue[];
  clusterQueues?: ClusterQueue[];
}

export function ofMissingQueue(queue: string, localQueues: LocalQueue[] | undefined): Diagnosis | undefined {
  const names = localQueues?.map(({ metadata }) => metadata.name);
  if (!names || names.includes(queue)) return undefined;
  return { outlook: 'no', facts: [], advice: adviceOnQueues(queue, names) };
}

export function ofAdmission(admission: Admission): Diagnosis {
  const { queue, jobUid, gpuResource, workloads, workloadEvents, localQueues } = admission;
  const missing = ofMissingQueue(queue, localQueues);
  if (missing) return { ...missing, facts: [`The namespace has no queue ${queue}.`] };
  const workload = workloads?.find(({ metadata }) => metadata.labels?.['kueue.x-k8s.io/job-uid'] === jobUid);
  if (workload?.spec.active === false) return { outlook: 'no', facts: [], advice: ['Submit it again.'] };
  if (workloads && !workload) {
    const advice = ['If this lasts, check that its --priority exists, and that Kueue manages this namespace.'];
    return { outlook: 'unknown', facts: [], advice };
  }
  if (conditionOf(workload, 'QuotaReserved'))
    return { outlook: 'yes', facts: ["It starts once the queue's admission checks pass."], advice: [] };

  const overheard = workloadEvents.findLast(({ type }) => type === 'Warning')?.message;
  const refusal = conditionOf(workload, 'QuotaReserved', 'False')?.message ?? overheard ?? '';
  const facts = overheard ? [`Kueue's last event says: ${overheard}`] : [];
  if (isRefusedForGood(refusal)) {
    const limits = limitsIn(refusal, admission);
    return { outlook: 'no', facts: [...facts, ...limits.facts], advice: limits.advice };
  }
  const stopped = conditionOf(
    localQueues?.find(({ metadata }) => metadata.name === queue),
    'Active',
    'False',
  );
  if (stopped || /inactive|stopped|terminating/.test(refusal)) {
    return {
      outlook: 'blocked',
      facts: [...facts, `The queue ${queue} admits nothing at present.`],
      advice: ['Ask the administrators when it opens, or use another --queue.'],
    };
  }
  if (!workload && !overheard) {
    return {
      outlook: 'unknown',
      facts: [
        'Kueue has left no recent event about it. That can happen when it is behind with many new jobs, or when the queue is stopped or does not exist.',
      ],
      advice: [`Check the name ${queue} with the administrators, or ask them for the role kueue-batch-user-role.`],
    };
  }
  const holders = (workloads ?? []).filter(
    (each) => each.spec.queueName === queue && conditionOf(each, 'QuotaReserved') && !conditionOf(each, 'Finished'),
  );
  const isFull = refusal.includes('insufficient unused quota');
  const lacksGpus = refusal.includes(`insufficient unused quota for ${gpuResource}`);
  return {
    outlook: isFull || !refusal || /Preempt/i.test(refusal) ? 'yes' : 'unknown',
    facts: [
      ...facts,
      ...(lacksGpus ? gpuUse(admission) : []),
      ...(isFull && holders.length
        ? [`In this namespace, its quota is held by ${someOf(holders.map(jobNameOf))}.`]
        : []),
    ],
    advice: isFull ? ['To start sooner, ask for less, use another --queue, or a higher --priority if you may.'] : [],
    position: workload && positionOf(workload, workloads ?? [], queue),
  };
}

/** Reads `... for R in flavor F, ... maximum capacity (8)`, where older releases write `(9 > 8)`. */
function limitsIn(refusal: string, { queue, gpuResource }: Admission): Pick<Diagnosis, 'facts' | 'advice'> {
  const most = new Map<string, string>();
  const pattern = /insufficient quota for (\S+) in flavor .*?maximum capacity \((?:\S+ > )?([^)]+)\)/g;
  for (const [, resource = '', amount = ''] of refusal.matchAll(pattern))
    if (amountOf(amount) >= amountOf(most.get(resource))) most.set(resource, amount);
  const words = (resource: string, amount: string): string =>
    resource === gpuResource ? countOf(amountOf(amount), 'GPU') : `${amount} of ${resource}`;
  const flags = [...most.keys()].map((resource) => flagFor(resource, gpuResource));
  return {
    facts: [...most].map(
      ([resource, amount]) =>
        `The queue ${queue} can give a job ${words(resource, amount)} at most, over all of its nodes.`,
    ),
    advice: [
      flags.length
        ? `Lower ${flags.join(' and ')}, or use another --queue.`
        : 'Use a --queue that offers what it asks for.',
    ],
  };
}

function gpuUse({ queue, gpuResource, localQueues, clusterQueues }: Admission): string[] {
  const local = localQueues?.find(({ metadata }) => metadata.name === queue);
  if (!local) return [];
  const shared = clusterQueues?.find(({ metadata }) => metadata.name === local.spec.clusterQueue);
  const { usedGpus, totalGpus } = loadOf(local, shared, gpuResource);
  return totalGpus === null
    ? [
        `This namespace uses ${countOf(usedGpus ?? 0, 'GPU')} of the queue ${queue}. You may not see its limit, or others' use.`,
      ]
    : [`The queue ${queue} has ${usedGpus} of ${countOf(totalGpus, 'GPU')} in use.`];
}

/** Kueue takes Workloads by priority, and then by age. Those of other namespaces are out of sight. */
function positionOf(workload: QueuedWorkload, all: QueuedWorkload[], queue: string): Position {
  const waiting = all.filter(
    (each) =>
      each.spec.queueName === queue &&
      each.spec.active !== false &&
      !conditionOf(each, 'QuotaReserved') &&
      !conditionOf(each, 'Finished') &&
      !isRefusedForGood(conditionOf(each, 'QuotaReserved', 'False')?.message ?? ''),
  );
  const order = (a: QueuedWorkload, b: QueuedWorkload): number =>
    (b.spec.priority ?? 0) - (a.spec.priority ?? 0) ||
    a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp);
  return { queue, place: waiting.filter((each) => order(each, workload) < 0).length + 1, of: waiting.length };
}

function jobNameOf({ metadata }: QueuedWorkload): string {
  return (metadata.ownerReferences?.[0] as { name?: string } | undefined)?.name ?? metadata.name;
}
