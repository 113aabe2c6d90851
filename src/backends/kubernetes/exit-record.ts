import { isoTime } from '../../model/task-times.ts';
import { type Pod, stateOf } from './objects.ts';

/** What `pod.sh` says of its end, in its termination message and on the last line of its log. */
export interface PodExit {
  attempt: number;
  code: number;
  /** `exit`, `oom`, `timeout`, `cancel`, `setup`, `gate`, `moved`, `spent`, `takenback`, or `signal` when the pod was told to go. */
  cause: string;
  endedAt: string;
  /** When the command began, if that was in an earlier pod whose end this one repeats. */
  beganAt?: string;
  logLines: number;
  logBytes: number;
  /** `none`, `held` in the waiting pod, or `dropped`. In version 1 of the job folder also `inline`, in the log. */
  outputs: string;
  /**
   * Why `setup` failed. Otherwise any of `cut`, if the log on the workspace is not whole; `full`, if its volume is;
   * `given-up`, if attempts have saved nothing, so that none follows; `last`, if a job that moves has had all its attempts;
   * and `began=TIME`.
   */
  problem?: string;
}

export function parsePodExit(text: string): PodExit | undefined {
  const [, attempt, code, cause, at, lines, bytes, outputs, problem] =
    /^(\d+) (\d+) (\w+) (\d{1,12}(?:\.\d*)?) (\d+) (\d+) (\w+)(?:[\n ](.*))?$/s.exec(text) ?? [];
  if (!cause || !outputs) return undefined;
  const began = /\bbegan=(\d{1,12})$/.exec(problem ?? '')?.[1];
  return {
    attempt: Number(attempt),
    code: Number(code),
    cause,
    endedAt: new Date(Number(at) * 1000).toISOString(),
    beganAt: isoTime(Number(began)),
    logLines: Number(lines),
    logBytes: Number(bytes),
    outputs,
    problem: problem || undefined,
  };
}

export function exitOf(pod: Pod): PodExit | undefined {
  return parsePodExit(messageOf(pod)[0]?.replace(/^sortie /, '') ?? '');
}

/** A task's small `metrics.json`. */
export function metricsOf(pod: Pod): string | undefined {
  return messageOf(pod)[1];
}

function messageOf(pod: Pod): string[] {
  return stateOf(pod).terminated?.message?.split('\x1e') ?? [];
}

/** What follows `\x1e` at the start of `pod.sh`'s own lines in the log. */
export function markerToken(id: string): string {
  return `sortie:${id} `;
}
