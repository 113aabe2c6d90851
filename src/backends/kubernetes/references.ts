import { SortieError } from '../../errors.ts';
import { handoffsOf } from '../../model/handoff.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { nearest } from '../../text/suggest.ts';
import { hasStatus, tolerate } from '../../transport/kube/api.ts';
import { queueOf } from './manifest.ts';
import type { Scope } from './namespace.ts';
import type { Metadata } from './objects.ts';
import { getClaim } from './workspace/claims.ts';
import { claimName } from './workspace/layout.ts';

/** Refuses a job whose queue, claim or Secret key does not exist, where the user may look. It would wait for ever. */
export async function checkReferences(scope: Scope, job: Submission, signal?: AbortSignal): Promise<void> {
  const { spec } = job;
  const from = handoffsOf(job).find(({ inPlace }) => inPlace);
  const { cluster, namespace } = scope;
  /** Gives the object, or `undefined` if the user may not read it. */
  const mustExist = async <T extends object>(what: string, path: string, name: string): Promise<T | undefined> => {
    try {
      return await namespace.api.call<T>(`${path}/${encodeURIComponent(name)}`, { signal });
    } catch (error) {
      if (hasStatus(error, 403)) return undefined;
      if (!hasStatus(error, 404)) throw error;
    }
    const listed = await namespace.api.list<{ metadata: Metadata }>(path, {}, signal).catch(tolerate(403));
    const names = listed?.items.map(({ metadata }) => metadata.name) ?? [];
    const close = nearest(name, names);
    const hint = close
      ? `Did you mean ${close}?`
      : names.length
        ? `It has: ${names.slice(0, 20).join(', ')}.`
        : undefined;
    throw new SortieError(
      'rejected',
      `${cluster.name}: the namespace ${namespace.name} has no ${what} "${name}".`,
      hint,
      { reason: what === 'queue' ? 'unknown-queue' : undefined },
    );
  };
  const checkQueue = async (queue: string): Promise<unknown> => {
    const path = await namespace.kueuePath('localqueues', signal);
    if (path) return mustExist('queue', path, queue);
    throw new SortieError(
      'rejected',
      `${cluster.name} has no Kueue, so it has no queue "${queue}".`,
      'Leave out queue and queues.',
      { reason: 'unknown-queue' },
    );
  };
  const secretEnv = spec.pod?.secretEnv ?? {};
  const checkSecret = async (name: string): Promise<void> => {
    const secret = await mustExist<{ data?: object }>('Secret', namespace.path('secrets'), name);
    if (!secret) return;
    const missing = Object.keys(secretEnv).filter(
      (key) => secretEnv[key] === name && !Object.hasOwn(secret.data ?? {}, key),
    );
    if (!missing.length) return;
    throw new SortieError(
      'rejected',
      `${cluster.name}: the Secret ${name} has no ${missing.join(', ')}.`,
      'Write the Secret again with every key, or take what it lacks out of secret_env.',
    );
  };
  const queue = queueOf(cluster, spec);
  const claims = new Set([cluster.workspace, ...Object.values(spec.pod?.volumes ?? {}).map(({ claim }) => claim)]);
  await Promise.all([
    queue && checkQueue(queue),
    from && cluster.autoWorkspace && checkSource(scope, spec, from.id, signal),
    ...[...new Set(Object.values(secretEnv))].map(checkSecret),
    ...[...claims].map((claim) => claim && mustExist('volume claim', namespace.path('persistentvolumeclaims'), claim)),
  ]);
}

/** The folder that `--from` names is on that job's own volume. */
async function checkSource(
  { namespace }: Scope,
  spec: JobSpec,
  id: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const claim = await getClaim(namespace, claimName(id), signal);
  if (!claim || claim.metadata.deletionTimestamp)
    throw new SortieError(
      'rejected',
      `${namespace.cluster} has no volume with the folder of ${id}.`,
      'If its files have been downloaded, submit this job again: it then gets that copy.',
    );
  if (nodeCount(spec) > 1 && !claim.spec.accessModes.includes('ReadWriteMany'))
    throw new SortieError(
      'rejected',
      `Only one node at a time can mount the volume of ${id}.`,
      'Use one node. Or set workspace to a ReadWriteMany claim for both jobs.',
    );
}
