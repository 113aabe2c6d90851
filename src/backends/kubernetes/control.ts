import { isKind } from '../../errors.ts';
import { ask } from '../../transport/shell.ts';
import { type Pod, SCRATCH_WORD } from './objects.ts';
import type { PodAccess } from './pod-access.ts';

const STOP = `cd ${SCRATCH_WORD} || exit
[ ! -e cancelled ] || exit 0
: >cancelled || exit
[ ! -s pid ] || kill -TERM "$(cat pid)"`;

/** Stops pods from within, since deleting one would take its log and outputs too. Gives whether all were reached. */
export async function stopPods(access: PodAccess, pods: Pod[]): Promise<boolean> {
  return (await Promise.all(pods.map((pod) => tryIn(access, pod, STOP)))).every(Boolean);
}

export async function endHolds(access: PodAccess, pods: Pod[]): Promise<void> {
  await Promise.all(pods.map((pod) => tryIn(access, pod, `: >${SCRATCH_WORD}/released`)));
}

export async function extendHolds(access: PodAccess, pods: Pod[]): Promise<void> {
  await Promise.all(pods.map((pod) => tryIn(access, pod, `: >${SCRATCH_WORD}/wanted`)));
}

/** Whether `pod.sh` is known to have gone on with its job. One that leaves at once writes no pid. */
export function hasBegun(access: PodAccess, pod: Pod): Promise<boolean> {
  return tryIn(access, pod, `[ -e ${SCRATCH_WORD}/pid ]`);
}

/** A pod may end at any moment, and exec may be forbidden. */
function tryIn(access: PodAccess, pod: Pod, script: string): Promise<boolean> {
  return ask(access.shellIn(pod), { script }).then(
    () => true,
    (error) => {
      if (isKind(error, 'cluster', 'unreachable')) return false;
      throw error;
    },
  );
}
