import { isKind } from '../../job/errors.ts';
import { ask } from '../../transport/shell.ts';
import type { Namespace } from './namespace.ts';
import { type Pod, SCRATCH_MOUNT } from './objects.ts';

const STOP = `cd ${SCRATCH_MOUNT} || exit
[ ! -e cancelled ] || exit 0
: >cancelled || exit
[ ! -s pid ] || kill -TERM "$(cat pid)"`;

/** Stops pods from within, since deleting one would take its log and outputs too. Gives whether all were reached. */
export async function stopPods(namespace: Namespace, pods: Pod[]): Promise<boolean> {
  return (await Promise.all(pods.map((pod) => tryIn(namespace, pod, STOP)))).every(Boolean);
}

export async function endHolds(namespace: Namespace, pods: Pod[]): Promise<void> {
  await Promise.all(pods.map((pod) => tryIn(namespace, pod, `: >${SCRATCH_MOUNT}/released`)));
}

/** A pod may end at any moment, and exec may be forbidden. */
function tryIn(namespace: Namespace, pod: Pod, script: string): Promise<boolean> {
  return ask(namespace.shellIn(pod), { script }).then(
    () => true,
    (error) => {
      if (isKind(error, 'cluster', 'unreachable')) return false;
      throw error;
    },
  );
}
