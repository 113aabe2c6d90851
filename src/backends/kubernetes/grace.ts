import type { JobSpec } from '../../model/spec.ts';
import { SCRATCH_MOUNT } from './objects.ts';
import type { Json } from './pod-spec.ts';

/** What a pod gets between TERM and KILL, unless a patch says otherwise. */
const POD_GRACE_SECONDS = 30;
/** Of that, what the runner needs for the exit record. */
const RECORD_SECONDS = 10;

/** How long a command has between TERM and KILL. */
export function graceSecondsOf({ pod }: JobSpec): number {
  type Patch = { spec?: { template?: { spec?: { terminationGracePeriodSeconds?: unknown } } } };
  const patched = ((pod?.patches ?? []) as Patch[])
    .map(({ spec }) => spec?.template?.spec?.terminationGracePeriodSeconds)
    .findLast((seconds) => typeof seconds === 'number');
  const seconds = patched ?? POD_GRACE_SECONDS;
  return Math.max(1, seconds - RECORD_SECONDS, Math.floor(seconds / 2));
}

/** The kubelet signals only a container's first process, and an entrypoint that stays in that place may pass nothing on. */
export const STOP_BEHIND_ENTRYPOINT: Json = {
  preStop: {
    exec: {
      command: [
        'sh',
        '-c',
        `read -r pid <${SCRATCH_MOUNT}/pid && [ "$pid" != 1 ] && kill -TERM "$pid" || exit 0; while kill -0 "$pid"; do sleep 1; done`,
      ],
    },
  },
};
