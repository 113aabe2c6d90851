import type { Run } from './run.ts';
import { type FailureReason, isFinal, type JobState, type Status, type TaskGroup } from './status.ts';

/** What a machine leaves on a cluster as it removes a job, or deletes it in a cancel, for any other machine that knows the job. */
export interface EndNote {
  /** The host name of the machine that did so. */
  by: string;
  /** How the job had ended. The note of a cancel has none. */
  status?: Status;
}

const ENDS: unknown[] = ['succeeded', 'failed', 'cancelled', 'lost'] satisfies JobState[];
const REASONS: Record<FailureReason, true> = {
  exit: true,
  timeout: true,
  oom: true,
  preempted: true,
  node: true,
  image: true,
  dependency: true,
  rejected: true,
  setup: true,
};

/** One line of JSON, with no word of the job's own. */
export function endNoteText({ status }: Pick<Run, 'status'>, by: string): string {
  return JSON.stringify({ by, status: isFinal(status.state) ? checked(status) : undefined });
}

/** Gives `undefined` for anything that `endNoteText` did not write. */
export function parseEndNote(text: string | undefined): EndNote | undefined {
  try {
    const { by, status } = JSON.parse(text ?? '');
    return { by: by.replace(/[^\w.-]/g, '?'), status: status && checked(status) };
  } catch {
    return undefined;
  }
}

function checked(status: Status): Status {
  const time = (text: string | undefined): string | undefined => text && new Date(text).toISOString();
  // A task that is in no group has the sweep's end.
  const tasks = status.tasks
    ?.filter(({ state }) => isFinal(state))
    .map(
      (group): TaskGroup => ({
        ...ending(group),
        indices: group.indices.replace(/[^\d,-]/g, ''),
        hasStarted: group.hasStarted && true,
      }),
    );
  const hasMoved = status.hasMoved === true || undefined;
  return { ...ending(status), hasMoved, startedAt: time(status.startedAt), endedAt: time(status.endedAt), tasks };
}

function ending({ state, attempt, reason, commandCode }: Status): Status {
  if (!ENDS.includes(state)) throw new RangeError(`${state} is no end.`);
  return {
    state,
    attempt: Number.isInteger(attempt) ? attempt : 1,
    reason: reason && Object.hasOwn(REASONS, reason) ? reason : undefined,
    commandCode: Number.isInteger(commandCode) ? commandCode : undefined,
  };
}
