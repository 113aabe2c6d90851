import { type ContainerState, containerOf, type Pod } from './objects.ts';

/**
 * The training operator retries by starting a container again in its pod. Each start is then given as a pod of its
 * own, so that attempts and logs count as where a Job replaces a pod. Kubernetes keeps only the last two.
 */
export function asOnePerStart(pod: Pod): Pod[] {
  const name = containerOf(pod);
  const {
    state,
    lastState,
    restartCount = 0,
  } = pod.status?.containerStatuses?.find((each) => each.name === name) ?? {};
  if (!lastState?.terminated?.startedAt) return [pod];
  const start = (restarts: number, its: ContainerState | undefined, isEarlier: boolean): Pod => ({
    ...pod,
    restarts,
    isEarlierStart: isEarlier,
    metadata: { ...pod.metadata, uid: restarts ? `${pod.metadata.uid}/${restarts}` : pod.metadata.uid },
    status: { ...pod.status, containerStatuses: [{ name, state: its }] },
  });
  // The count goes up only when the next start has happened, and a pod that is being deleted gets none.
  if (state?.waiting) return [start(restartCount, lastState, false)];
  return restartCount ? [start(restartCount - 1, lastState, true), start(restartCount, state, false)] : [pod];
}
