import { isKind } from '../../errors.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { endingAllTasks, isSweep } from '../../model/tasks.ts';
import { inTurns } from '../../system/turns.ts';
import { groupBy } from '../../text/groups.ts';
import type { Observation } from '../backend.ts';
import { placementOf, routeOf } from './bundle.ts';
import { Chores } from './chores.ts';
import { endHolds, extendHolds, stopPods } from './control.ts';
import type { PodExit } from './exit-record.ts';
import { exitInMark, lastMark, takeTurns } from './last-mark.ts';
import { unlessMoved } from './legs.ts';
import { hasNeverRun } from './never-ran.ts';
import { GAVE_UP, idOf, isOver, isRunning, type Pod } from './objects.ts';
import type { PodAccess } from './pod-access.ts';
import { partName, rankOf } from './ranks/parts.ts';
import { podsThatMatter, verdictOfRanks, verdictOfWaitingRanks } from './ranks/verdict.ts';
import type { Site } from './site.ts';
import { observeSweep } from './sweeps/observe.ts';
import { type Evidence, type Verdict, verdict } from './verdict.ts';
import { adoptClaims, claimOfPod, deleteClaims, isHeld, whyUnbound } from './workspace/claims.ts';
import { NoHelperPod } from './workspace/helper-pod.ts';
import { claimName, hasVolumePerPod } from './workspace/layout.ts';

const CONCLUSIONS_AT_ONCE = 8;

interface Case extends Evidence {
  known: Run;
  /** Those of every rank. */
  allPods: Pod[];
  loggedExits: Map<Pod, PodExit | undefined>;
}

/** Three lists tell of all these jobs, however many there are. */
export async function observeJobs(site: Site, records: Run[], signal?: AbortSignal): Promise<Observation[]> {
  const { access, launcher } = site;
  // Jobs first: once one has ended, its pods are listed as they ended.
  const jobs = await launcher.list(records, signal);
  const [pods, workloads] = await Promise.all([access.podsOfAll(records, signal), site.admissionOf(jobs, signal)]);
  const jobById = new Map(jobs.map((job) => [idOf(job), job]));
  const workloadByUid = new Map(
    workloads?.map((workload) => [workload.metadata.labels?.['kueue.x-k8s.io/job-uid'], workload]),
  );
  const podsById = groupBy(pods, idOf);

  const all = records.map((known): Case => {
    const job = jobById.get(known.id);
    const workload = workloads ? workloadByUid.get(job?.metadata.uid) : 'hidden';
    const allPods = podsById.get(known.id) ?? [];
    const own = podsThatMatter(known, allPods);
    return { known, job, allPods, pods: own, loggedExits: new Map(), workload, events: [], now: Date.now() };
  });
  const unclear = all.flatMap(
    (evidence) => (isSweep(evidence.known) ? undefined : closeLook(site, evidence, signal)) ?? [],
  );
  const looks = takeTurns(unclear);
  await Promise.all(looks.now.map(({ look }) => look()));
  const skipped = new Set(looks.later.map(({ evidence }) => evidence));

  // At once, as each may have to wait for a pod that reaches its files.
  return inTurns(all, CONCLUSIONS_AT_ONCE, async (evidence) => {
    const { known, allPods } = evidence;
    const chores = new Chores();
    if (site.cluster.autoWorkspace && allPods.some(isHeld))
      chores.add("keep its pods' volumes", () => adoptClaims(site.namespace, allPods, signal));
    const seen = await conclude(site, evidence, skipped.has(evidence), chores).catch((error): Observation => {
      if (!isKind(error, 'cluster')) throw error;
      // Files are read only for the sake of a job that is over, and it alone is stale if they cannot be.
      const isOver = error instanceof NoHelperPod && !allPods.some(isRunning);
      return { status: known.status, staleBecause: error.message, isOver };
    });
    return chores.attachedTo(seen, known.status);
  });
}

function closeLook({ cluster, access, store }: Site, evidence: Case, signal: AbortSignal | undefined) {
  const { job, pods, workload, known } = evidence;
  const pod = pods.at(-1);
  if (!job || isFinal(known.status.state)) return undefined;
  const running = evidence.allPods.filter(isRunning);
  if (
    running.length &&
    running.length + evidence.allPods.filter(isOver).length >= Math.max(nodeCount(known.spec), evidence.allPods.length)
  ) {
    // A pod that holds outputs, or waits for its folder, looks like any other that runs.
    const lookAt = async (each: Pod): Promise<void> => {
      const mark = await lastMark(access, partName(known, rankOf(each)), each, signal);
      evidence.loggedExits.set(each, exitInMark(mark));
      evidence.lacksFolder ||= mark === 'upload unsent';
    };
    const look = (): Promise<unknown> => Promise.all(running.map(lookAt));
    return store.keepsFiles && routeOf(cluster, known) !== 'stream' ? undefined : { evidence, look };
  }
  if (job.spec.suspend && typeof workload === 'object') return undefined;
  const look = async (): Promise<void> => {
    const subject = pod && !isOver(pod) && !job.spec.suspend ? pod : job;
    evidence.events = await access.eventsOf(subject.metadata.uid, signal);
  };
  return { evidence, look };
}

function judge(access: PodAccess, evidence: Case, chores: Chores): Verdict {
  const { known, job, allPods, loggedExits } = evidence;
  if (nodeCount(known.spec) === 1) return verdict({ ...evidence, logged: loggedExits.get(allPods.at(-1) as Pod) });
  if (job?.metadata.annotations?.[GAVE_UP]) return verdict(evidence);
  const { status, toStop } = verdictOfRanks(known, allPods, (pod) => loggedExits.get(pod), evidence.now);
  if (toStop.length) chores.add('stop the other ranks', () => stopPods(access, toStop));
  return status ?? verdictOfWaitingRanks(evidence, allPods);
}

async function conclude(site: Site, evidence: Case, lacksDetail: boolean, chores: Chores): Promise<Observation> {
  const { cluster, access, launcher, store } = site;
  const { known: record, job, allPods: pods, workload, now } = evidence;
  if (!record.placement && isFinal(record.status.state)) {
    // A request that arrived after it was withdrawn.
    if (job) chores.add('delete a withdrawn job', () => launcher.delete(record));
    chores.add('delete what was made for it', () =>
      Promise.all([launcher.deleteCompanions(record), deleteClaims(site, record)]),
    );
    return { status: record.status };
  }
  if (!job && !record.placement) return { status: record.status, absent: !launcher.isUnderWay?.(record) };
  if (isFinal(record.status.state)) return { status: record.status };

  const staleBecause = pods.at(-1)?.unreadable;
  if (staleBecause) return { status: record.status, staleBecause };

  const placement = placementOf(cluster, record);
  const { trouble, metrics, ...status } = isSweep(record)
    ? await observeSweep(access, store, record, { ...evidence, pods }, chores)
    : { ...judge(access, evidence, chores), metrics: undefined };
  if (lacksDetail && status.state === record.status.state) return { status: record.status, placement };
  if (cluster.autoWorkspace && !lacksDetail && status.state === 'queued' && status.waitReason === 'volume') {
    const claim = hasVolumePerPod(cluster, record.spec) ? claimOfPod(pods.at(-1) as Pod) : claimName(record.id);
    const why = await whyUnbound(site.namespace, claim);
    if (why) status.detail = `Its volume cannot be made: ${why}. Check workspace_class and workspace_size.`;
  }
  const holding = pods.filter((pod) => evidence.loggedExits.get(pod)?.outputs === 'held');
  if (holding.length) {
    // Were such a pod evicted, the Job would run the finished command again. Without its Secrets, no new pod can start.
    if (isFinal(status.state)) chores.add('delete its Secrets', () => launcher.deleteCompanions(record));
    // Of several ranks, one that has ended holds its outputs until the others have too.
    else if (nodeCount(record.spec) > 1) chores.add('extend holds', () => extendHolds(access, holding));
    // An attempt that is to be retried would keep the next one waiting for as long as it holds its outputs.
    else chores.add('end a hold', () => endHolds(access, holding));
  }
  const isStuck =
    trouble && (trouble.hopeless || now - Date.parse(status.stuckSince ?? '') >= cluster.startGraceSeconds * 1000);
  if (isStuck)
    chores.add('stop a job that cannot start', () =>
      launcher.giveUp(record, `${trouble.reason}: ${trouble.detail ?? status.detail}`),
    );
  // An image without sh can start no helper pod either, so its empty volume is not looked at.
  const isUntouched = (isStuck || status.reason === 'image') && (await hasNeverRun(site, record, job, pods, workload));
  if (isUntouched && cluster.autoWorkspace) chores.add('delete its empty volume', () => deleteClaims(site, record));
  // Of a sweep that may have run, the next query finds out which tasks have left files.
  if (isStuck && (isUntouched || !isSweep(record) || !store.keepsFiles)) {
    const ending = { state: 'failed', reason: trouble.reason, endedAt: new Date(now).toISOString() } as const;
    const ended = isSweep(record)
      ? endingAllTasks({ ...record, status }, { ...ending, attempt: 1, detail: trouble.detail })
      : { ...status, ...ending, waitReason: undefined };
    return { status: ended, placement, metrics };
  }
  const mayHaveFiles = isFinal(status.state) && !isSweep(record) && !isUntouched;
  if (!mayHaveFiles) return { status, placement, metrics };
  return { status: await unlessMoved(site, record, await store.settle(record, status, pods)), placement, metrics };
}
