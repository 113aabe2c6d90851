import { isKind } from '../../job/errors.ts';
import { ask } from '../../transport/shell.ts';
import type { Namespace } from './namespace.ts';
import { isRunning, type Pod, SCRATCH_MOUNT } from './objects.ts';

/** Tells `pod.sh` that its job is cancelled, and gives whether it was told. */
export function stopFromWithin(namespace: Namespace, pod: Pod): Promise<boolean> {
  return tryIn(namespace, pod, `cd ${SCRATCH_MOUNT} && : >cancelled || exit\n[ ! -s pid ] || kill -TERM "$(cat pid)"`);
}

/** Lets a pod that holds outputs end. */
export async function releaseHold(namespace: Namespace, pods: Pod[]): Promise<void> {
  const held = pods.findLast(isRunning);
  if (held) await tryIn(namespace, held, `: >${SCRATCH_MOUNT}/released`);
}

/** Gives whether the script ran. A pod may end at any moment, and exec may be forbidden. */
function tryIn(namespace: Namespace, pod: Pod, script: string): Promise<boolean> {
  return ask(namespace.shellIn(pod), { script }).then(
    () => true,
    (error) => {
      if (isKind(error, 'cluster', 'unreachable')) return false;
      throw error;
    },
  );
}
