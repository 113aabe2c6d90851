import { mostAttempts } from '../../model/attempts.ts';
import { sum } from '../../model/capacity.ts';
import { GATE_STAYED_SHUT, MOVED_ON } from '../../model/race.ts';
import type { Run } from '../../model/run.ts';
import type { FailureReason, Status } from '../../model/status.ts';
import { SAVED_NOTHING } from '../folder/verdict.ts';
import { CUT, tellingOfLoss } from '../log-loss.ts';
import { exitOf, type PodExit } from './exit-record.ts';
import {
  conditionOf,
  GAVE_UP,
  isOver,
  isRunning,
  KILLED,
  type KubeEvent,
  type KubeJob,
  mayHaveStarted,
  type Pod,
  PULL_CONTAINER,
  startOf,
  stateOf,
  type Workload,
} from './objects.ts';
import { type Wait, whyNoPod, whyNotStarted, whySuspended } from './waiting.ts';

type Known = Pick<Run, 'id' | 'status' | 'spec' | 'cancelRequested' | 'entrant'>;
type Ending = Pick<Status, 'state' | 'reason' | 'commandCode' | 'detail' | 'isLogCut' | 'hasMoved'>;

export interface Evidence {
  known: Known;
  job: KubeJob | undefined;
  /** Oldest first, and listed after the Job was read. */
  pods: Pod[];
  /** The exit record in the log of the last pod, which has not ended. */
  logged?: PodExit;
  /** Whether that pod waits for a snapshot that nobody is sending. */
  lacksFolder?: boolean;
  workload?: Workload | 'hidden';
  /** Those of the pod that has not started, or of the Job if it has no pod. */
  events: KubeEvent[];
  now: number;
}

export type Verdict = Status & Pick<Wait, 'trouble'>;

const VOLUME_IS_FULL = 'The volume of its workspace is full. Set a larger workspace_size.';
const MORE_MEMORY = 'Ask for more with --memory.';

/** What the pods alone settle: that the job runs, or how it ended. It is known before the Job controller knows it. */
export function verdictOfPods(known: Known, pods: Pod[], logged: PodExit | undefined): Status | undefined {
  const pod = pods.at(-1);
  if (!pod || !(isRunning(pod) || isOver(pod))) return undefined;
  const exit = exitOf(pod) ?? logged;
  const common = aboutPod(known, pods, exit);
  const isEvicted = Boolean(pod.metadata.deletionTimestamp) && (exit?.cause ?? 'signal') === 'signal';
  // Only the pod's own status can tell an OOM kill from another.
  const awaitsKubelet = exit?.cause === 'exit' && exit.code === KILLED && exit.outputs !== 'held' && !isOver(pod);
  if (isEvicted || exit?.cause === 'signal') return undefined;
  if ((!exit && !isOver(pod)) || awaitsKubelet) return { ...common, state: 'running' };

  const ending = endingOf(pod, exit);
  const isLast = isGivenUp(exit) || exit?.beganAt || /^last\b/.test(exit?.problem ?? '');
  const hasAttemptsLeft = pods.length < (mostAttempts(known.spec) ?? 1) && !isLast;
  if (ending.reason && goesOnAfter(known.spec, ending.reason) && hasAttemptsLeft) return undefined;
  return { ...common, ...ending, ...endOf(pod, exit) };
}

/** Weighs all that the cluster says of a job. */
export function verdict(evidence: Evidence): Verdict {
  const { known, job, pods, logged, workload, events, now } = evidence;
  const pod = pods.at(-1);
  const ended = (ending: Ending): Status => {
    const exit = pod && exitOf(pod);
    return { ...aboutPod(known, pods, exit), ...ending, ...endOf(pod, exit, now) };
  };
  const [, gaveUp, why] = /^(\w+): (.*)/s.exec(job?.metadata.annotations?.[GAVE_UP] ?? '') ?? [];
  if (gaveUp) return ended({ state: 'failed', reason: gaveUp as FailureReason, detail: why });
  const settled = verdictOfPods(known, pods, logged);
  if (settled?.state === 'running' && evidence.lacksFolder)
    return { ...settled, detail: `Its pod waits for the folder. To send it: sortie wait ${known.id}` };
  const first = (known.entrant?.after ?? 0) + 1;
  if (settled) return { ...settled, attempt: Math.max(settled.attempt, first + earlierEvictions(workload)) };

  const going =
    pod && !isOver(pod) && (pod.metadata.deletionTimestamp || isRunning(pod) || (!job && mayHaveStarted(pod)));
  if (going) return { ...known.status, waitReason: undefined, detail: 'Its pod is being stopped.' };
  const untold = (detail: string): Ending =>
    known.cancelRequested ? { state: 'cancelled' } : { state: 'lost', detail };
  if (!job) return ended(untold('Someone deleted its Job.'));
  const failure = conditionOf(job, 'Failed') ?? conditionOf(job, 'FailureTarget');
  if (failure?.reason === 'DeadlineExceeded' || isOutOfTime(workload))
    return ended({ state: 'failed', reason: 'timeout' });
  if (failure)
    return ended(
      pod ? endingOf(pod, exitOf(pod)) : { state: 'failed', reason: 'preempted', detail: 'Its pod was deleted.' },
    );
  if (conditionOf(job, 'Complete'))
    return ended(
      job.hidesOutcome
        ? untold('It has ended, and the record of how went with its pod.')
        : { state: 'succeeded', commandCode: 0 },
    );

  const pending = pod && !isOver(pod);
  // The Job controller has yet to count this pod, and so to say whether there will be another.
  if (pod && !pending && !job.spec.suspend && !job.waiting && !job.status?.failed) return known.status;
  // So too if the pod went between the two reads.
  if (!pod && known.status.instance && !job.spec.suspend && (job.status?.active || job.status?.terminating))
    return known.status;
  const {
    outlook: _,
    said: __,
    ...wait
  } = job.spec.suspend
    ? whySuspended(job, workload, events)
    : pending
      ? whyNotStarted(pod, events)
      : whyNoPod(events, job.waiting);
  const attempt = Math.max(known.status.attempt + (known.status.instance ? 1 : 0), first + (job.status?.failed ?? 0));
  // A pull that is tried again does not start the period of grace afresh.
  const stuckSince = wait.detail ? known.status.stuckSince : undefined;
  return { ...wait, attempt, stuckSince: stuckSince ?? (wait.trouble && new Date(now).toISOString()) };
}

/** As the Job's `podFailurePolicy` has it. */
function goesOnAfter({ requeue, retries }: Known['spec'], reason: FailureReason): boolean {
  if (reason === 'setup' || reason === 'rejected') return false;
  if (reason === 'timeout') return Boolean(requeue);
  return Boolean(retries) || (Boolean(requeue) && (reason === 'preempted' || reason === 'node'));
}

/** A pod other than the one seen last is a new attempt. */
function aboutPod(
  { status, entrant }: Known,
  pods: Pod[],
  exit: PodExit | undefined,
): Pick<Status, 'attempt' | 'startedAt' | 'instance'> {
  const pod = pods.at(-1);
  const startedAt = startOf(pod);
  if (!pod || !startedAt) return { attempt: status.attempt, startedAt: status.startedAt, instance: status.instance };
  const isNew = status.instance !== undefined && status.instance !== pod.metadata.uid;
  return {
    attempt: Math.max(status.attempt + Number(isNew), (entrant?.after ?? 0) + pods.length, exit?.attempt ?? 1),
    startedAt: exit?.beganAt ?? (status.instance === pod.metadata.uid ? status.startedAt : undefined) ?? startedAt,
    instance: pod.metadata.uid,
  };
}

function endOf(pod: Pod | undefined, exit: PodExit | undefined, now = Date.now()): Pick<Status, 'endedAt'> {
  return {
    endedAt: exit?.endedAt ?? new Date(Date.parse(stateOf(pod).terminated?.finishedAt ?? '') || now).toISOString(),
  };
}

/** How the job ended by its pod's own record. A pod that was told to go does not know why. */
export function endingOfExit(exit: PodExit): Ending | undefined {
  const ending = endingOfCause(exit);
  if (!ending || exit.cause === 'setup') return ending;
  const words = exit.problem?.split(' ') ?? [];
  const detail = [ending.detail, words.includes('full') && VOLUME_IS_FULL].filter(Boolean).join(' ') || undefined;
  return tellingOfLoss({ ...ending, detail }, words.includes(CUT));
}

function isGivenUp(exit: PodExit | undefined): boolean {
  return exit?.cause === 'timeout' && /\bgiven-up\b/.test(exit.problem ?? '');
}

function failingWith(commandCode: number | undefined): (reason: FailureReason, detail?: string) => Ending {
  return (reason, detail) => ({ state: 'failed', reason, commandCode, detail });
}

function endingOfCause(exit: PodExit): Ending | undefined {
  const { cause, code, problem } = exit;
  const failed = failingWith(code);
  if (cause === 'cancel') return { state: 'cancelled' };
  if (cause === 'moved') return { state: 'cancelled', hasMoved: true, detail: MOVED_ON };
  if (cause === 'spent') return failingWith(undefined)('preempted', 'It has used up its attempts.');
  if (cause === 'gate') return failed('rejected', GATE_STAYED_SHUT);
  if (cause === 'timeout') return failed('timeout', isGivenUp(exit) ? SAVED_NOTHING : undefined);
  if (cause === 'setup')
    return failed(
      'setup',
      `Its command never ran${problem && problem !== CUT ? `: ${problem}` : '. The log says why.'}`,
    );
  if (cause === 'oom') return failed('oom', MORE_MEMORY);
  if (cause === 'exit') return code === 0 ? { state: 'succeeded', commandCode: 0 } : failed('exit');
  return undefined;
}

function endingOf(pod: Pod, exit: PodExit | undefined): Ending {
  const { terminated } = stateOf(pod);
  const commandCode = exit?.code ?? terminated?.exitCode;
  const failed = failingWith(commandCode);
  const own = exit && endingOfExit(exit);
  if (own && own.reason !== 'exit') return own;
  if (terminated?.reason === 'OOMKilled') return failed('oom', MORE_MEMORY);
  if (own) return own;

  // The kubelet's own word, as when it evicts a pod or cannot give it its GPUs.
  if (pod.status?.reason) return failed('node', `${pod.status.reason}: ${pod.status.message?.trim()}`);
  const disruption = conditionOf(pod, 'DisruptionTarget');
  if (disruption || pod.metadata.deletionTimestamp || exit)
    return failed('preempted', disruption?.message ?? 'Its pod was deleted.');
  const first =
    terminated ?? pod.status?.initContainerStatuses?.find(({ name }) => name === PULL_CONTAINER)?.state?.terminated;
  if (/StartError|CannotRun/.test(first?.reason ?? '')) return failed('image', `The image needs sh. ${first?.message}`);
  if (terminated?.reason === 'ContainerStatusUnknown' || !terminated) return failed('node', 'Its container was lost.');
  // The runner always leaves a record, unless it is killed or an entrypoint never starts it.
  return commandCode === 0
    ? failed('image', "The image's entrypoint ended without running its arguments.")
    : failed('exit', pod.status?.message ?? terminated.message?.trim());
}

/** Those before the present pod. Kueue counts an eviction at once, while the pod that it is to end still runs. */
function earlierEvictions(workload: Evidence['workload']): number {
  if (typeof workload !== 'object') return 0;
  // This one ends a wait for pods, and no attempt.
  const endsAttempt = ({ reason }: { reason?: string }): boolean => reason !== 'PodsReadyTimeout';
  const evictions = workload.status?.schedulingStats?.evictions?.filter(endsAttempt) ?? [];
  const present = conditionOf(workload, 'Evicted');
  return sum(evictions.map(({ count }) => count)) - (present && endsAttempt(present) ? 1 : 0);
}

function isOutOfTime(workload: Evidence['workload']): boolean {
  return typeof workload === 'object' && /MaximumExecutionTime/.test(conditionOf(workload, 'Evicted')?.reason ?? '');
}
