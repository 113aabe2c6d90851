import { setMaxListeners } from 'node:events';
import { nodeCount } from '../../model/ranks.ts';
import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import type { Following, RunEvent } from '../backend.ts';
import { routeOf } from './bundle.ts';
import { stopPods } from './control.ts';
import { feedPod } from './in-pod/feed.ts';
import { isRunning } from './objects.ts';
import { PodTracker } from './pod-tracker.ts';
import { verdictOfRanks } from './ranks/verdict.ts';
import type { Site } from './site.ts';
import { adoptClaims } from './workspace/claims.ts';

/** Follows a job by its pods and their logs. It also does for them what only a client can: feed them, and stop them. */
export async function* followPods(
  site: Site,
  job: Run,
  offset: number,
  watcher: Following,
): AsyncGenerator<RunEvent, void> {
  const { cluster, access, store } = site;
  const done = new AbortController();
  const signal = AbortSignal.any([watcher.signal, done.signal]);
  setMaxListeners(0, signal);
  const tracker = new PodTracker(access.watchPodsOf(job.id, signal), signal);
  const [fed, stopped] = [new Set<string>(), new Set<string>()];
  let known = job;
  try {
    for await (const log of store.followLog(job, offset, tracker, signal)) {
      if (log) yield { log };
      const { pods } = tracker;
      if (log || !pods) continue;
      if (cluster.autoWorkspace) await adoptClaims(site.namespace, pods, signal);
      for (const pod of routeOf(cluster, job) === 'stream' ? pods.filter(isRunning) : []) {
        if (fed.has(pod.metadata.uid)) continue;
        await feedPod(site, job, pod, { ...watcher, signal });
        if (fed.add(pod.metadata.uid).size >= nodeCount(job.spec)) yield { handedOver: true };
      }

      const { status: seen, toStop } = verdictOfRanks(known, pods, (pod) => store.loggedExit(job, pod));
      const untold = toStop.filter(({ metadata }) => !stopped.has(metadata.uid));
      for (const { metadata } of untold) stopped.add(metadata.uid);
      await stopPods(access, untold);
      const status = seen && isFinal(seen.state) && store.keepsFiles ? await store.settle(known, seen, pods) : seen;
      const isNews = status && JSON.stringify(status) !== JSON.stringify(known.status);
      if (isNews) known = { ...known, status };
      yield isNews ? { status, ending: false } : { alive: true };
    }
  } finally {
    done.abort();
    await tracker.finished();
  }
}
