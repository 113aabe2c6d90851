import { isKind } from '../../../errors.ts';
import { shortHash } from '../../../model/id.ts';
import type { Run } from '../../../model/run.ts';
import { positionsOf, taskIds } from '../../../model/sweep.ts';
import { sleep } from '../../../system/time.ts';
import { inTurns } from '../../../system/turns.ts';
import { groupBy } from '../../../text/groups.ts';
import { parseRanges } from '../../../text/ranges.ts';
import { ask } from '../../../transport/shell.ts';
import { hasBegun } from '../control.ts';
import { parallelismOf } from '../manifest.ts';
import { isOver, isRunning, type KubeJob, type Pod, STATUS_LAG_MS, startOf } from '../objects.ts';
import { rankOf } from '../ranks/parts.ts';
import type { Site } from '../site.ts';
import { keepsFiles } from '../workspace/layout.ts';
import { taskAt } from './fillers.ts';
import { tellLaterPods } from './skip-list.ts';
import {
  areTakenBack,
  hasLeftAsTaken,
  isFirstOfIndex,
  mayHaveLostPods,
  TAKEN_ANNOTATION,
  tasksNotedAsTaken,
} from './taken.ts';
import { isVolumeUnused, sweepRoot } from './volume.ts';

/** For a helper pod, which a full quota may never admit. */
const FOLDERS_PATIENCE_MS = 15_000;
const AT_ONCE = 8;

/**
 * - `taken`: it never starts.
 * - `waiting`: none of its pods has been on a node, so the first will read the Secret as it is now.
 * - `doubtful`: the same, unless a pod has come and gone unseen.
 * - `placed`: a pod is on a node, or has been.
 */
type Standing = 'taken' | 'waiting' | 'doubtful' | 'placed';

interface Look {
  job: KubeJob;
  podsOf(task: number): Pod[];
  standingOf(task: number): Standing;
  hasPodOnNode: boolean;
}

/**
 * A pod cannot ask the API, and there may be no disk in common. So this first lists the tasks in the Secret that a pod
 * mounts as it starts, and then looks which had a pod before that. What is certain is noted on the Job. Each step only adds
 * a key, named by its content, so clients need not take turns. A kubelet that has a pod of the sweep keeps a copy of the
 * Secret, which may lag, so then only the workspace can make it certain.
 */
export async function takeBackIndexes(
  site: Site,
  sweep: Run,
  tasks: number[],
  signal?: AbortSignal,
): Promise<number[]> {
  const { namespace, cluster } = site;
  const entry = (prefix: string, some: number[]): Record<string, string> => {
    const positions = positionsOf(sweep.spec, some);
    return { [prefix + shortHash(positions)]: `${positions}\n` };
  };
  const before = await lookAt(site, sweep, signal);
  if (!before) return [];
  // On a workspace, the pod of a task that has a folder pays no heed.
  const fits: Standing[] = keepsFiles(cluster) ? ['waiting', 'doubtful'] : before.hasPodOnNode ? [] : ['waiting'];
  const listed = new Set(tasks.filter((task) => fits.includes(before.standingOf(task))));
  if (listed.size) await tellLaterPods(namespace, before.job, entry('taken-', [...listed]), signal);

  const taken = new Set<number>();
  const [doubtful, begun]: [number[], number[]] = [[], []];
  // Without a workspace, also those that a client which died may have listed.
  let open = keepsFiles(cluster)
    ? tasks.filter((task) => listed.has(task) || before.standingOf(task) === 'taken')
    : tasks;
  let look: Look | undefined = listed.size ? await lookAt(site, sweep, signal) : before;
  for (const deadline = Date.now() + STATUS_LAG_MS; look; look = await lookAt(site, sweep, signal)) {
    const { standingOf, podsOf } = look;
    const mayLag = before.hasPodOnNode || look.hasPodOnNode;
    const isUnsettled = async (task: number): Promise<boolean> => {
      const standing = standingOf(task);
      if (standing === 'taken' || (standing === 'waiting' && listed.has(task) && !mayLag)) taken.add(task);
      else if (standing !== 'placed' && listed.has(task)) doubtful.push(task);
      if (standing !== 'placed') return false;
      const live = podsOf(task).find((pod) => pod.spec?.nodeName && !isOver(pod));
      if (live && !(isRunning(live) && (await hasBegun(namespace, live)))) return listed.has(task);
      if (podsOf(task).some((pod) => startOf(pod) && !hasLeftAsTaken(pod))) begun.push(task);
      return false;
    };
    const unsettled = await inTurns(open, AT_ONCE, isUnsettled);
    open = open.filter((_, at) => unsettled[at]);
    if (!open.length || Date.now() > deadline) break;
    await sleep(300, signal);
  }
  if (!look) return [];
  for (const task of await barOnWorkspace(site, sweep, doubtful, signal)) taken.add(task);
  // Their further attempts must run.
  if (begun.length && !keepsFiles(cluster)) await tellLaterPods(namespace, look.job, entry('begun-', begun), signal);
  const noted = new Set(tasksNotedAsTaken(sweep.spec, look.job));
  const fresh = [...taken].filter((task) => !noted.has(task));
  if (fresh.length)
    await namespace.patch('jobs', sweep.id, { metadata: { annotations: entry(TAKEN_ANNOTATION, fresh) } }, signal);
  return [...noted, ...fresh];
}

async function lookAt({ namespace, cluster }: Site, sweep: Run, signal?: AbortSignal): Promise<Look | undefined> {
  // Pods first: the Job has counted any that has gone.
  const pods = await namespace.podsOfAll([sweep], signal);
  const job = await namespace.getJob(sweep.id, signal);
  if (!job) return undefined;
  const byTask = groupBy(pods, rankOf);
  const noted = new Set(tasksNotedAsTaken(sweep.spec, job));
  const { completedIndexes = '', failedIndexes = '' } = job.status ?? {};
  const ended = new Set(
    parseRanges(`${completedIndexes},${failedIndexes}`).map((index) => taskAt(job.metadata, index)),
  );
  // The controller makes pods only for the first indexes that have not ended.
  const reached = taskIds(sweep.spec).filter((task) => !ended.has(task));
  const mayHaveHadPod = new Set(mayHaveLostPods(job) ? reached.slice(0, parallelismOf(sweep.spec)) : []);
  const podsOf = (task: number): Pod[] => byTask.get(task) ?? [];
  const standingOf = (task: number): Standing => {
    const own = podsOf(task);
    if (noted.has(task) || areTakenBack(job, own, keepsFiles(cluster))) return 'taken';
    if (own.some(({ spec }) => spec?.nodeName)) return 'placed';
    return ended.has(task) || mayHaveHadPod.has(task) || !own.every(isFirstOfIndex) ? 'doubtful' : 'waiting';
  };
  return { job, podsOf, standingOf, hasPodOnNode: pods.some((pod) => pod.spec?.nodeName && !isOver(pod)) };
}

/**
 * Lists these tasks on the workspace, and then gives those that have no folder. A pod makes its folder and then reads the
 * list, so one of the two sees the other. It gives none if the workspace cannot be reached.
 */
async function barOnWorkspace(site: Site, sweep: Run, tasks: number[], outer?: AbortSignal): Promise<number[]> {
  if (!tasks.length || !keepsFiles(site.cluster)) return [];
  if (await isVolumeUnused(site, sweep, outer)) return tasks;
  const signal = AbortSignal.any([AbortSignal.timeout(FOLDERS_PATIENCE_MS), ...(outer ? [outer] : [])]);
  try {
    const { shell, locate } = await sweepRoot(site, sweep, signal);
    const positions = positionsOf(sweep.spec, tasks);
    // Reading the folder makes NFS look again.
    const script = `${locate}list=$root/claims/$id.taken-${shortHash(positions)}
mkdir -p "$root/claims" && echo ${positions} >"$root/claims/$id.$$" && mv -f "$root/claims/$id.$$" "$list" || exit
ls "$root/jobs" >/dev/null 2>&1
for task in ${tasks.join(' ')}; do [ -d "$root/jobs/$id.$task" ] || mark "$task"; done`;
    return (await ask(shell, { script, signal })).map(({ name }) => Number(name));
  } catch (error) {
    if (outer?.aborted || !(signal.aborted || isKind(error, 'cluster'))) throw error;
    return [];
  }
}
