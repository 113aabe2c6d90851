import type { LoadPlan } from '../../../model/load-plan.ts';
import { nodeCount } from '../../../model/ranks.ts';
import { hasStatus, type Query } from '../../../transport/kube/api.ts';
import { type Change, watchChanges } from '../../../transport/kube/watch.ts';
import type { Spectator } from '../../load/driver.ts';
import type { Scope } from '../namespace.ts';
import type { Metadata } from '../objects.ts';
import { ofRun, podGroupsOf, podsOfRun } from './collections.ts';
import { StageReader } from './stages.ts';

/** Reports stages until the signal fires. `path` is the collection of the workloads themselves, if that is known. */
export async function watchStages(
  { cluster, namespace }: Scope,
  plan: LoadPlan,
  path: string | undefined,
  spectator: Spectator,
  outer: AbortSignal,
): Promise<void> {
  const isSleeper = plan.workload.kind === 'sleeper';
  const reader = new StageReader(plan, spectator, isSleeper ? nodeCount(plan.job.spec) : undefined);
  const hasVolumes = !isSleeper || Object.values(plan.job.spec.pod?.volumes ?? {}).some(({ bytes }) => bytes);
  const groups = cluster.hasOwnScheduler || !isSleeper ? await podGroupsOf(namespace) : [];
  const stop = new AbortController();
  const signal = AbortSignal.any([outer, stop.signal]);
  let unlisted = 0;
  const follow = async <T extends { metadata: Metadata }>(
    collection: string,
    query: Query,
    onChange: (object: T, change: Change) => void,
    isOptional = false,
  ) => {
    let isListed = false;
    const onListed = (): void => {
      if (!isListed && --unlisted === 0) spectator.onReady();
      isListed = true;
    };
    unlisted++;
    await watchChanges(namespace.api, collection, query, { onChange, onListed, signal }).catch((error) => {
      if (!isOptional || !hasStatus(error, 403, 404)) throw error;
      onListed();
    });
  };
  try {
    await Promise.all([
      path && follow(path, ofRun(plan), reader.workload.bind(reader)),
      follow(namespace.path('pods'), podsOfRun(plan), reader.pod.bind(reader)),
      hasVolumes && follow(namespace.path('persistentvolumeclaims'), {}, reader.claim.bind(reader), true),
      ...groups.map((each) => follow(each, {}, reader.podGroup.bind(reader), true)),
    ]);
  } finally {
    stop.abort();
    if (outer.aborted) reader.finish();
  }
}
