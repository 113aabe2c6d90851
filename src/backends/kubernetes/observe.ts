import { isKind } from '../../errors.ts';
import { nativeNameOf } from '../../model/native-name.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { endingAllTasks, isSweep } from '../../model/tasks.ts';
import { inTurns } from '../../system/turns.ts';
import type { Observation } from '../backend.ts';
import { rootPathOf, routeOf } from './bundle.ts';
import { endHolds, extendHolds, stopPods } from './control.ts';
import type { PodExit } from './exit-record.ts';
import { exitInMark, lastMark, takeTurns } from './last-mark.ts';
import { hasNeverRun } from './never-ran.ts';
import { GAVE_UP, ID_LABEL, idOf, isOver, isRunning, type Pod } from './objects.ts';
import type { Parts } from './parts.ts';
import type { PodAccess } from './pod-access.ts';
import { partName, rankOf } from './ranks/parts.ts';
import { podsThatMatter, verdictOfRanks, verdictOfWaitingRanks } from './ranks/verdict.ts';
import { observeSweep } from './sweeps/observe.ts';
import { type Evidence, type Verdict, verdict } from './verdict.ts';
import { claimOfPod } from './workspace/claims.ts';
import { claimName, hasVolumePerPod } from './workspace/layout.ts';
import { NoPorter } from './workspace/porter.ts';

const CONCLUSIONS_AT_ONCE = 8;

interface Case extends Evidence {
  known: Run;
  /** Those of every rank. */
  allPods: Pod[];
  loggedExits: Map<Pod, PodExit | undefined>;
}

/** Three lists tell of all these jobs, however many there are. */
export async function observeJobs(parts: Parts, records: Run[], signal?: AbortSignal): Promise<Observation[]> {
  const { access, launcher } = parts;
  // Jobs first: once one has ended, its pods are listed as they ended.
  const jobs = await launcher.list(records, signal);
  const [pods, workloads] = await Promise.all([access.podsOfAll(records, signal), launcher.admissionOf(jobs, signal)]);
  await parts.keepClaims(pods, signal);
  const jobById = new Map(jobs.map((job) => [idOf(job), job]));
  const workloadByUid = new Map(
    workloads?.map((workload) => [workload.metadata.labels?.['kueue.x-k8s.io/job-uid'], workload]),
  );
  const podsById = new Map<string | undefined, Pod[]>();
  for (const pod of pods) {
    const id = pod.metadata.labels?.[ID_LABEL];
    podsById.set(id, [...(podsById.get(id) ?? []), pod]);
  }

  const all = records.map((known): Case => {
    const job = jobById.get(known.id);
    const workload = workloads ? workloadByUid.get(job?.metadata.uid) : 'hidden';
    const allPods = podsById.get(known.id) ?? [];
    return {
      known,
      job,
      allPods,
      pods: podsThatMatter(known, allPods),
      loggedExits: new Map(),
      workload,
      events: [],
      now: Date.now(),
    };
  });
  const unclear = all.flatMap(
    (evidence) => (isSweep(evidence.known) ? undefined : closeLook(parts, evidence, signal)) ?? [],
  );
  const looks = takeTurns(unclear);
  await Promise.all(looks.now.map(({ look }) => look()));
  const skipped = new Set(looks.later.map(({ evidence }) => evidence));

  // At once, as each may have to wait for a pod that reaches its files.
  return inTurns(all, CONCLUSIONS_AT_ONCE, (evidence) =>
    conclude(parts, evidence, skipped.has(evidence)).catch((error): Observation => {
      if (!isKind(error, 'cluster')) throw error;
      // Files are read only for the sake of a job that is over, and it alone is stale if they cannot be.
      const isOver = error instanceof NoPorter && !evidence.allPods.some(isRunning);
      return { status: evidence.known.status, staleBecause: error.message, isOver };
    }),
  );
}

function closeLook({ cluster, access, store }: Parts, evidence: Case, signal: AbortSignal | undefined) {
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
    evidence.events = await access.eventsOf(
      (pod && !isOver(pod) && !job.spec.suspend ? pod : job).metadata.uid,
      signal,
    );
  };
  return { evidence, look };
}

async function judge(access: PodAccess, evidence: Case): Promise<Verdict> {
  const { known, job, allPods, loggedExits } = evidence;
  if (nodeCount(known.spec) === 1) return verdict({ ...evidence, logged: loggedExits.get(allPods.at(-1) as Pod) });
  if (job?.metadata.annotations?.[GAVE_UP]) return verdict(evidence);
  const { status, toStop } = verdictOfRanks(known, allPods, (pod) => loggedExits.get(pod), evidence.now);
  await stopPods(access, toStop);
  return status ?? verdictOfWaitingRanks(evidence, allPods);
}

async function conclude(parts: Parts, evidence: Case, lacksDetail: boolean): Promise<Observation> {
  const { cluster, access, launcher, store, dropClaims, whyUnbound } = parts;
  const { known: record, job, allPods: pods, workload, now } = evidence;
  // Of several ranks, one that has ended holds its outputs until the others have too.
  const logged =
    nodeCount(record.spec) === 1 && !isSweep(record) ? evidence.loggedExits.get(pods.at(-1) as Pod) : undefined;
  if (!record.placement && isFinal(record.status.state)) {
    // A request that arrived after it was withdrawn.
    if (job) await launcher.delete(record);
    await Promise.all([launcher.deleteCompanions(record), dropClaims(record)]);
    return { status: record.status };
  }
  if (!job && !record.placement) return { status: record.status, absent: !launcher.isUnderWay?.(record) };
  if (isFinal(record.status.state)) return { status: record.status };

  const staleBecause = pods.at(-1)?.unreadable;
  if (staleBecause) return { status: record.status, staleBecause };

  const placement = {
    nativeId: nativeNameOf(record),
    root: store.keepsFiles ? rootPathOf(cluster, record) : undefined,
  };
  const { trouble, metrics, ...status } = isSweep(record)
    ? await observeSweep(access, store, record, { ...evidence, pods })
    : { ...(await judge(access, evidence)), metrics: undefined };
  if (cluster.autoWorkspace && !lacksDetail && /unbound immediate/.test(status.detail ?? '')) {
    const isPerPod = hasVolumePerPod(cluster, record.spec);
    const why = await whyUnbound(isPerPod ? claimOfPod(pods.at(-1) as Pod) : claimName(record.id));
    if (why) status.detail = `Its volume cannot be made: ${why}. Check workspace_class and workspace_size.`;
  }
  if (lacksDetail && status.state === record.status.state) return { status: record.status, placement };
  // An attempt that is to be retried would keep the next one waiting for as long as it holds its outputs.
  if (logged?.outputs === 'held' && !isFinal(status.state)) await endHolds(access, pods.filter(isRunning));
  const holding = pods.filter((pod) => evidence.loggedExits.get(pod)?.outputs === 'held');
  if (nodeCount(record.spec) > 1 && !isFinal(status.state)) await extendHolds(access, holding);
  // Were such a pod evicted, the Job would run the finished command again. Without its Secrets, no new pod can start.
  if (isFinal(status.state) && holding.length) await launcher.deleteCompanions(record);
  if (trouble && (trouble.hopeless || now - Date.parse(status.stuckSince ?? '') >= cluster.startGraceSeconds * 1000)) {
    await launcher.giveUp(record, `${trouble.reason}: ${trouble.detail ?? status.detail}`);
    const isUntouched = await hasNeverRun(parts, record, job, pods, workload);
    if (isUntouched) await dropClaims(record);
    // The next query finds out which tasks have left files.
    else if (isSweep(record) && store.keepsFiles) return { status, placement, metrics };
    const ending = { state: 'failed', reason: trouble.reason, endedAt: new Date(now).toISOString() } as const;
    return {
      status: isSweep(record)
        ? endingAllTasks({ ...record, status }, { ...ending, attempt: 1, detail: trouble.detail })
        : { ...status, ...ending },
      placement,
      metrics,
    };
  }
  // An image without sh can start no porter either.
  if (status.reason === 'image' && (await hasNeverRun(parts, record, job, pods, workload))) await dropClaims(record);
  if (isSweep(record)) return { status, placement, metrics };
  return { status: isFinal(status.state) ? await store.settle(record, status, pods) : status, placement };
}
