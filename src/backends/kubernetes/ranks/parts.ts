import { partId } from '../../../model/id.ts';
import { nodeCount } from '../../../model/ranks.ts';
import type { Run, Submission } from '../../../model/run.ts';
import { COMPLETION_INDEX, type Pod } from '../objects.ts';
import { taskAt } from '../sweeps/fillers.ts';

/** Each rank of a job on several nodes is handled as a job of one pod, named `ID.RANK`. */

export function ranksOf({ spec }: Pick<Submission, 'spec'>): number[] {
  return Array.from({ length: nodeCount(spec) }, (_, rank) => rank);
}

export function partName({ id, spec }: Submission, rank: number): string {
  return nodeCount(spec) > 1 ? partId(id, rank) : id;
}

export function partOf(job: Run, rank: number): Run {
  const instance = job.status.instance?.split(',')[rank] || undefined;
  return { ...job, id: partName(job, rank), status: { ...job.status, instance, logBytes: undefined } };
}

/** In a sweep, the pod's task. */
export function rankOf({ metadata }: Pod): number {
  const { 'training.kubeflow.org/replica-type': type, 'training.kubeflow.org/replica-index': index } =
    metadata.labels ?? {};
  // A PyTorchJob counts its workers apart from its master.
  if (type?.toLowerCase() === 'worker') return Number(index) + 1;
  return taskAt(metadata, Number(metadata.annotations?.[COMPLETION_INDEX] ?? 0));
}

export function isFiller(pod: Pod): boolean {
  return rankOf(pod) < 0;
}

export function podsOfRank(pods: Pod[], rank: number): Pod[] {
  return pods.filter((pod) => rankOf(pod) === rank);
}

export function latestOfEachRank(job: Pick<Submission, 'spec'>, pods: Pod[]): (Pod | undefined)[] {
  const byRank = new Map(pods.map((pod) => [rankOf(pod), pod]));
  return ranksOf(job).map((rank) => byRank.get(rank));
}
