export type JobState = 'submitting' | 'queued' | 'starting' | 'running' | 'succeeded' | 'failed' | 'cancelled' | 'lost';

/** Why a job failed. `setup` means that its folder or environment could not be made, so its command never ran. */
export type FailureReason =
  'exit' | 'timeout' | 'oom' | 'preempted' | 'node' | 'image' | 'dependency' | 'rejected' | 'setup';

/**
 * Why a job waits.
 * - `resources`, `priority`: no node is free; other jobs are ahead.
 * - `limit`: a quota, or a limit of the site's or the job's own.
 * - `dependency`: for another job. `hold`: for someone to release it, or for its start time.
 * - `image`, `volume`: its container is being set up.
 * - `impossible`: waiting will not help.
 * - `gate`: no entrant of its race may start at present. `client`: for a sortie command with its environment.
 */
export type WaitReason =
  'resources' | 'priority' | 'limit' | 'dependency' | 'hold' | 'image' | 'volume' | 'impossible' | 'gate' | 'client';

export interface Status {
  state: JobState;
  attempt: number;
  reason?: FailureReason;
  /** The command's own exit status, once it is known. */
  commandCode?: number;
  /** Left out if none of the codes fits. */
  waitReason?: WaitReason;
  /** Why the job waits, or how it ended, in words. They are for people: code goes by the reasons. */
  detail?: string;
  /** The runner could not write the whole log. */
  isLogCut?: boolean;
  startedAt?: string;
  endedAt?: string;
  /** The length of the whole log, once the job has recorded it. */
  logBytes?: number;
  /** When the job was first seen to be over while its exit record was not there yet. */
  overSince?: string;
  /** When the job was first seen to be unable to start. */
  stuckSince?: string;
  /** What tells this attempt from others, where the job cannot count them itself: its pod's uid. */
  instance?: string;
  /** Another run has been given the job's next attempt, so this one's end is not the job's. */
  hasMoved?: boolean;
  /** Of a task that is `cancelled`: it never started in this run and never will, as it was taken back. */
  isTakenBack?: boolean;
  /** A sweep's tasks, grouped by status. One that is in no group has the sweep's first status, `queued`. */
  tasks?: TaskGroup[];
  /** When each of them started and ended, from `formatSpans`. */
  taskTimes?: string;
}

/** `indices` is as `0-3,7`. */
export type TaskGroup = { indices: string; hasStarted?: boolean; isTakenBack?: boolean } & Pick<
  Status,
  'state' | 'attempt' | 'reason' | 'commandCode' | 'waitReason' | 'detail' | 'isLogCut' | 'overSince' | 'instance'
>;

export const EXIT = { usage: 2, timeout: 124, failure: 125, interrupted: 130, cancelled: 143 } as const;

const PROGRESSION: JobState[] = ['submitting', 'queued', 'starting', 'running'];

export function isFinal(state: JobState): boolean {
  return !PROGRESSION.includes(state);
}

const BEFORE_COMMAND: (FailureReason | undefined)[] = ['rejected', 'dependency', 'setup', 'image'];

/** Whether its last attempt has failed without getting to its command. */
export function failedBeforeCommand({ reason }: Pick<Status, 'reason'>): boolean {
  return BEFORE_COMMAND.includes(reason);
}

/** What `run` and `wait` exit with, or `null` while the job goes on. */
export function exitCodeOf({ state, reason, commandCode }: Status): number | null {
  if (!isFinal(state)) return null;
  if (state === 'succeeded') return 0;
  if (state === 'cancelled') return EXIT.cancelled;
  if (reason === 'timeout') return EXIT.timeout;
  if (reason === 'exit' || reason === 'oom') return commandCode || EXIT.failure;
  return EXIT.failure;
}

/** Observations can arrive out of order. A job only moves forward, or on to a new attempt, and an end is for good. */
export function supersedes(next: Status, current: Status): boolean {
  if (isFinal(current.state)) return false;
  if (isFinal(next.state)) return true;
  if (next.attempt !== current.attempt) return next.attempt > current.attempt;
  // A pod that was about to be made may turn out to have no node.
  if (current.state === 'starting' && next.state === 'queued' && next.detail) return true;
  return PROGRESSION.indexOf(next.state) >= PROGRESSION.indexOf(current.state);
}
