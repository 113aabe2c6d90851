import { SortieError } from '../../errors.ts';
import { tolerate } from '../../transport/kube/api.ts';
import type { Namespace } from './namespace.ts';
import type { Json } from './pod-spec.ts';

/** A server drops a Job's field without a word if its feature gate is off, as these are before Kubernetes 1.29. */

const LEAST_MINOR = 29;
const ADVICE = `Use a cluster with Kubernetes 1.${LEAST_MINOR} or newer, with the gates JobBackoffLimitPerIndex and JobPodReplacementPolicy on.`;
const WITHOUT = {
  backoffLimitPerIndex: 'a failed task of a sweep would be retried without end',
  podReplacementPolicy: "an evicted job's next attempt could start while the last one still runs",
};

/** Refuses a sweep or a queued job whose fields would be dropped. Any other objection is left to the real request. */
export async function requireJobFields(namespace: Namespace, body: Json, signal?: AbortSignal): Promise<void> {
  const sent = body.spec as Json;
  if (sent.backoffLimitPerIndex === undefined && !sent.suspend) return;
  const kept = await namespace.dryRun<{ spec: Json }>('jobs', body, signal).catch(tolerate(400, 403, 404, 409, 422));
  for (const [field, outcome] of Object.entries(WITHOUT))
    if (kept && sent[field] !== undefined && kept.spec[field] === undefined)
      throw new SortieError('rejected', `${namespace.cluster} ignores a Job's ${field}, so ${outcome}.`, ADVICE);
}

/** What `check` says of a server that is too old. */
export function complaintOfVersion(gitVersion: string): { message: string; hint: string } | undefined {
  const minor = Number(/^v?1\.(\d+)/.exec(gitVersion)?.[1]);
  if (!(minor < LEAST_MINOR)) return undefined;
  const fields = Object.keys(WITHOUT).join(' and ');
  return { message: `Kubernetes ${gitVersion} lacks a Job's ${fields}, which sweeps and queues need.`, hint: ADVICE };
}
