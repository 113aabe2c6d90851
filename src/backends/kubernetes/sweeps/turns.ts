import { isKind } from '../../../errors.ts';
import { inTurns } from '../../../system/turns.ts';
import { ask, type Shell } from '../../../transport/shell.ts';
import { COMPLETION_INDEX, containerOf, isRunning, type Pod, SCRATCH_WORD, stateOf } from '../objects.ts';

/** On the pods of a sweep that has no indexes. Each takes a task when it starts, by `runner/pod-turn.sh`. */
export const TURNS_LABEL = 'sortie/takes-turns';

const HEADING = /^task (\d{1,9})\n/;
const ASK_TASK = `tries=0
until [ -s ${SCRATCH_WORD}/task ] || [ -e ${SCRATCH_WORD}/waits ] || [ $((tries += 1)) -gt 30 ]; do sleep 0.1 || break; done
if read -r task 2>/dev/null <${SCRATCH_WORD}/task; then mark "$task"; fi`;
const AT_ONCE = 8;

/** Finds out which task each such pod has, and gives it that as its index. One that has none passes for a filler. */
export class TaskFinder {
  private readonly known = new Map<string, string>();

  constructor(private readonly shellIn: (pod: Pod) => Shell) {}

  async indexed(pods: Pod[], signal?: AbortSignal): Promise<Pod[]> {
    if (!pods.some(takesTurns)) return pods;
    return inTurns(pods, AT_ONCE, async (pod) => {
      if (!takesTurns(pod)) return pod;
      const annotations = { ...pod.metadata.annotations, [COMPLETION_INDEX]: (await this.taskOf(pod, signal)) ?? '-1' };
      return withoutHeading({ ...pod, metadata: { ...pod.metadata, annotations } });
    });
  }

  private async taskOf(pod: Pod, signal: AbortSignal | undefined): Promise<string | undefined> {
    const { uid } = pod.metadata;
    const task = this.known.get(uid) ?? HEADING.exec(stateOf(pod).terminated?.message ?? '')?.[1];
    if (task || !isRunning(pod)) return task;
    const [said] = await ask(this.shellIn(pod), { script: ASK_TASK, signal }).catch((error) => {
      // The pod may have ended just now, and then the next list tells.
      if (!isKind(error, 'cluster', 'unreachable')) throw error;
      return [];
    });
    if (said && /^\d{1,9}$/.test(said.name)) this.known.set(uid, said.name);
    return this.known.get(uid);
  }
}

export function takesTurns({ metadata }: Pod): boolean {
  return metadata.labels?.[TURNS_LABEL] !== undefined;
}

function withoutHeading(pod: Pod): Pod {
  const { terminated } = stateOf(pod);
  if (!terminated) return pod;
  const state = { terminated: { ...terminated, message: terminated.message?.replace(HEADING, '') || undefined } };
  const containerStatuses = pod.status?.containerStatuses?.map((each) =>
    each.name === containerOf(pod) ? { ...each, state } : each,
  );
  return { ...pod, status: { ...pod.status, containerStatuses } };
}
