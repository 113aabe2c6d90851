import { askedPerNode } from '../../../model/ranks.ts';
import { isFinal, type Status } from '../../../model/status.ts';
import { exitOf, type PodExit } from '../exit-record.ts';
import { conditionOf, isOver, isRunning, mayHaveStarted, type Pod, STATUS_LAG_MS, startOf } from '../objects.ts';
import { type Evidence, type Verdict, verdict, verdictOfPods } from '../verdict.ts';
import { latestOfEachRank, ranksOf } from './parts.ts';
import { earliestPodEnd } from './recorded-ends.ts';

type Known = Evidence['known'];
/** The exit record in the log of a pod that has not ended. */
export type LoggedExit = (pod: Pod) => PodExit | undefined;

export interface RankVerdict {
  status?: Status;
  /** The ranks that still run after another has failed. */
  toStop: Pod[];
}

/** As `verdictOfPods`, for any number of ranks. The first rank to fail decides, and the job is over when all have stopped. */
export function verdictOfRanks(known: Known, pods: Pod[], loggedExit: LoggedExit, now = Date.now()): RankVerdict {
  const ranks = ranksOf(known);
  if (ranks.length === 1) return { status: verdictOfPods(known, pods, pods.slice(-1).map(loggedExit)[0]), toStop: [] };

  const latest = latestOfEachRank(known, pods);
  const common = aboutAttempt(known, latest);
  const goingOn = { ...common, ...lastRetried(known, pods), state: 'running' } as const;
  const alone = { ...known, status: { ...known.status, instance: undefined } };
  const told = latest.flatMap((pod, rank) => {
    const status = pod && verdictOfPods(alone, [pod], loggedExit(pod));
    return pod && status ? [{ rank, pod, status }] : [];
  });
  const failures = told.filter(({ status }) => status.state === 'failed');
  const seen = areCasualties(failures, latest, loggedExit) ? told.filter((each) => !failures.includes(each)) : told;
  const running = latest.filter((pod): pod is Pod => pod !== undefined && isRunning(pod) && !loggedExit(pod));
  const ended = seen
    .filter(({ status }) => isFinal(status.state))
    .sort((a, b) => String(a.status.endedAt).localeCompare(String(b.status.endedAt)));
  const first =
    ended.find(({ status }) => status.state === 'failed') ?? ended.find(({ status }) => status.state === 'cancelled');
  const endedAt = ended.at(-1)?.status.endedAt;

  if (first) {
    const which =
      first.status.state === 'failed' && first.status.reason !== 'timeout'
        ? `${(askedPerNode(known.spec) ?? 1) > 1 ? 'A rank on node' : 'Rank'} ${first.rank} failed first.`
        : undefined;
    const isRecent = Math.abs(now - Date.parse(first.status.endedAt ?? '')) < STATUS_LAG_MS;
    if (running.length || (isRecent && latest.some(mayHaveStarted))) return { status: goingOn, toStop: running };
    const detail = [which, first.status.detail].filter(Boolean).join(' ') || undefined;
    return { status: { ...first.status, ...common, detail, endedAt }, toStop: [] };
  }
  if (seen.length < ranks.length) return { toStop: [] };
  return {
    status: ended.length === ranks.length ? { ...common, state: 'succeeded', commandCode: 0, endedAt } : goingOn,
    toStop: [],
  };
}

/** In an eviction a rank may crash because its peers have gone. But the Job too deletes pods, once one has failed. */
function areCasualties(
  failures: { pod: Pod; status: Status }[],
  latest: (Pod | undefined)[],
  loggedExit: LoggedExit,
): boolean {
  const recordOf = (pod: Pod): PodExit | undefined => exitOf(pod) ?? loggedExit(pod);
  // A finalizer keeps a pod that was deleted long after its end, so with every record at hand only the times count.
  const isAllTold = latest.every((pod) => pod && exitOf(pod));
  if (!isAllTold && failures.every(({ pod }) => pod.metadata.deletionTimestamp)) return true;
  const podEnds = failures.map(({ pod, status }) => earliestPodEnd(status, recordOf(pod)?.cause));
  return latest.some((pod) => pod && toldToGoAt(pod, recordOf(pod)) < Math.min(...podEnds));
}

/** NaN unless it was deleted or evicted in the midst of its work. */
function toldToGoAt({ metadata }: Pod, exit: PodExit | undefined): number {
  if (exit && exit.cause !== 'signal') return Number.NaN;
  // The timestamp is the end of the period of grace, and the kubelet moves it once the pod has stopped.
  const deleted = Date.parse(metadata.deletionTimestamp ?? '') - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
  // An eviction by the kubelet sets no timestamp.
  return exit ? Math.min(deleted || Number.POSITIVE_INFINITY, Date.parse(exit.endedAt)) : deleted;
}

/** The pods that `verdict` should weigh: those of the rank that holds the job up. None, if a rank has no pod. */
export function podsThatMatter(known: Known, pods: Pod[]): Pod[] {
  if (ranksOf(known).length === 1) return pods;
  const latest = latestOfEachRank(known, pods);
  const present = latest.filter((pod) => pod !== undefined);
  const going = present.find((pod) => pod.metadata.deletionTimestamp && !isOver(pod));
  const pending = present.find((pod) => !isRunning(pod) && !isOver(pod));
  const broken = present.find((pod) => isOver(pod) && exitOf(pod)?.cause !== 'exit');
  const chosen = going ?? pending ?? broken;
  return chosen ? [chosen] : [];
}

/** As `verdict`, for a job on several nodes whose pods alone do not settle it. */
export function verdictOfWaitingRanks(evidence: Evidence, allPods: Pod[]): Verdict {
  const { known, job } = evidence;
  const found = weighWaitingRanks(evidence, allPods);
  if (!known.spec.retries) return found;
  const retried = lastRetried(known, allPods);
  // With retries the operator makes up for a preemption. It deletes the pods itself when it gives up.
  if (found.reason === 'preempted')
    return { ...found, ...retried, reason: 'exit', detail: 'A rank failed, and no retries were left.' };
  // Rank 0 waits for the ranks that run, and cannot tell one that is between two starts from one that has finished.
  const isCutShort = conditionOf(job, 'Complete') && latestOfEachRank(known, allPods)[0] && retried.commandCode;
  if (found.state === 'lost' && isCutShort) {
    const detail = `Rank 0 ended the job before the retry of a rank with exit code ${retried.commandCode} was seen to end.`;
    return { ...found, detail };
  }
  return isFinal(found.state) ? found : { ...found, ...retried };
}

/** The code of the last failure that was retried. The status keeps it, as the pods may go before the job's end is seen. */
function lastRetried({ spec, status }: Known, pods: Pod[]): Pick<Status, 'commandCode'> {
  if (!spec.retries) return {};
  const failures = pods.flatMap((pod) => exitOf(pod) ?? []).filter(({ cause, code }) => code && cause !== 'signal');
  return {
    commandCode: failures.sort((a, b) => a.endedAt.localeCompare(b.endedAt)).at(-1)?.code ?? status.commandCode,
  };
}

function weighWaitingRanks(evidence: Evidence, allPods: Pod[]): Verdict {
  const { known } = evidence;
  const latest = latestOfEachRank(known, allPods);
  const common = aboutAttempt(known, latest);
  // While some pod of an attempt lives, or has done its part, a rank that has yet to start is no sign of a new one.
  const hasDoneItsPart = (pod: Pod): boolean => exitOf(pod)?.cause === 'exit' && !pod.metadata.deletionTimestamp;
  if (!latest.some((pod) => pod && startOf(pod) && (!isOver(pod) || hasDoneItsPart(pod)))) {
    const found = verdict(evidence);
    // `verdict` would take one rank's pod for a new instance.
    return isFinal(found.state) ? { ...found, ...common } : found;
  }
  return {
    ...verdict({ ...evidence, known: { ...known, status: { ...known.status, instance: undefined } } }),
    ...common,
  };
}

/** The instance is the ranks' pods. Another pod for any of them is a new attempt. */
function aboutAttempt(
  { status }: Known,
  latest: (Pod | undefined)[],
): Pick<Status, 'attempt' | 'startedAt' | 'instance'> {
  const uids = latest.map((pod) => (pod && startOf(pod) ? pod.metadata.uid : ''));
  const before = status.instance?.split(',') ?? [];
  const isNew = uids.some((uid, rank) => uid && before[rank] && uid !== before[rank]);
  const counted = latest.map((pod) => Math.max((pod && exitOf(pod)?.attempt) ?? 1, 1 + (pod?.restarts ?? 0)));
  return {
    attempt: Math.max(status.attempt + Number(isNew), ...counted),
    startedAt:
      latest.flatMap((pod) => (pod && exitOf(pod)?.beganAt) ?? startOf(pod) ?? []).sort()[0] ?? status.startedAt,
    instance: uids.map((uid, rank) => uid || (isNew ? '' : (before[rank] ?? ''))).join(','),
  };
}
