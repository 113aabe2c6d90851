import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { usageError } from '../../../errors.ts';
import { shortHash } from '../../../model/id.ts';
import { nodeCount } from '../../../model/ranks.ts';
import type { JobSpec } from '../../../model/spec.ts';
import { readCache, writeAtomically } from '../../../system/files.ts';
import { sleep } from '../../../system/time.ts';
import { hasStatus, tolerate } from '../../../transport/kube/api.ts';
import { isDeniedByRoles } from '../../../transport/kube/api-error.ts';
import { amountOf, type ResourceQuota } from '../insight/objects.ts';
import type { LimitRange } from '../limit-ranges.ts';
import type { Namespace, Scope } from '../namespace.ts';
import { MANAGED_BY } from '../objects.ts';
import type { Json } from '../pod-spec.ts';
import { lackingRights, type Right } from '../rights.ts';
import type { KubeCluster } from '../traits.ts';
import { awaitBinding, type Claim, claimSpec, DEFAULT_VOLUME_BYTES, deleteClaim } from './claims.ts';
import { hasSeveralPods } from './layout.ts';
import { hasFleetingOutputs } from './workdir.ts';

/** What `workspace = "auto"` comes to in a namespace. */

const GIB = 1024 ** 3;
/** By default, a storage quota has room for the volumes of this many jobs. */
const JOBS_IN_A_QUOTA = 4;

const ADOPTION_RIGHTS: Right[] = [
  ['patch', '', 'pods'],
  ['patch', '', 'persistentvolumeclaims'],
  ['list', '', 'persistentvolumeclaims'],
];

type Found = Pick<KubeCluster, 'autoWorkspace' | 'lacksStorage'>;

export function lacking(why: string): Found {
  return { autoWorkspace: undefined, lacksStorage: why };
}

/** Has the server judge a claim and store nothing, which needs no right to read storage classes. */
export async function surveyStorage(scope: Scope, signal?: AbortSignal): Promise<Found> {
  const { cluster, namespace } = scope;
  const wanted = cluster.autoWorkspace;
  // A job's record has the answer already.
  if (!wanted || wanted.isSettled) return {};
  const usual = wanted.bytes ?? DEFAULT_VOLUME_BYTES;
  const [first, quotas = [], ranges = []] = await Promise.all([
    dryRunClaim(scope, usual, signal),
    wanted.bytes ? [] : namespace.listIfAllowed<ResourceQuota>('resourcequotas', {}, signal),
    wanted.bytes ? [] : namespace.listIfAllowed<LimitRange>('limitranges', {}, signal),
  ]);
  const bytes = wanted.bytes ?? fittingBytes(quotas, ranges, first);
  const answer = bytes === usual ? first : await dryRunClaim(scope, bytes, signal);
  if (typeof answer === 'string') return lacking(answer);
  const storageClass = answer.spec.storageClassName;
  if (!storageClass) return lacking('it has no default storage class');
  if (wanted.storageClass) await requireClass(namespace, storageClass, signal);
  const isShareable = readCache<boolean>(sharingFile(scope, storageClass));
  return { autoWorkspace: { bytes, storageClass, isShareable, isSettled: true } };
}

/** The server takes a claim of any class. Not every user may look at classes. */
async function requireClass({ api, cluster }: Namespace, storageClass: string, signal?: AbortSignal): Promise<void> {
  await api
    .call(`/apis/storage.k8s.io/v1/storageclasses/${encodeURIComponent(storageClass)}`, { signal })
    .catch((error) => {
      if (hasStatus(error, 404))
        throw usageError(`${cluster} has no storage class "${storageClass}".`, 'Check workspace_class.');
      tolerate(403)(error);
    });
}

/** Gives the claim as it would be stored, or why it is refused. */
function dryRunClaim({ cluster, namespace }: Scope, bytes?: number, signal?: AbortSignal): Promise<Claim | string> {
  const body = trialClaim({ ...cluster, autoWorkspace: { ...cluster.autoWorkspace, bytes } }, 'ReadWriteOnce');
  return namespace.dryRun<Claim>('persistentvolumeclaims', body, signal).catch((error) => {
    if (isDeniedByRoles(error)) return `you may not make volume claims in ${namespace.name}`;
    if (!hasStatus(error, 400, 403, 422)) throw error;
    return `a volume is refused: ${error.message.replace(/^.*?: (persistentvolumeclaims "[^"]*" is forbidden: )?/, '')}`;
  });
}

/** The usual size, within what the namespace allows. `answer` names the class whose own quota counts. */
export function fittingBytes(quotas: ResourceQuota[], ranges: LimitRange[], answer: Claim | string): number {
  const bounds = quotas.flatMap(({ status: { hard = {}, used = {} } = {} }) =>
    Object.keys(hard)
      .filter((key) => isQuotaFor(key, 'requests.storage', answer))
      .flatMap((key) => [amountOf(hard[key]) / JOBS_IN_A_QUOTA, amountOf(hard[key]) - amountOf(used[key])]),
  );
  const limits = ranges.flatMap(({ spec }) => spec.limits).filter(({ type }) => type === 'PersistentVolumeClaim');
  const most = limits.flatMap(({ max }) => (max?.storage ? amountOf(max.storage) : []));
  const whole = Math.floor(Math.min(DEFAULT_VOLUME_BYTES, ...bounds, ...most) / GIB) * GIB;
  return Math.max(whole, GIB, ...limits.map(({ min }) => amountOf(min?.storage)));
}

/** What this job needs beyond one volume on one node. It may try out a claim, so a dry run does not ask. */
export async function surveyStorageFor(scope: Scope, spec: JobSpec, signal?: AbortSignal): Promise<Found> {
  const { cluster, namespace } = scope;
  const found = cluster.autoWorkspace;
  if (!found) return {};
  if (hasFleetingOutputs(spec)) return lacking(`the workdir ${spec.workdir} is on no volume claim`);
  if (!hasSeveralPods(spec)) return {};
  const isShareable = found.isShareable ?? (await tryToShare(scope, signal));
  const ranks = nodeCount(spec);
  if (isShareable || ranks === 1) return { autoWorkspace: { ...found, isShareable } };
  if (cluster.reusesPodNames) return lacking(`several nodes cannot share a volume of the class ${found.storageClass}`);
  const [quotas = [], denied] = await Promise.all([
    namespace.listIfAllowed<ResourceQuota>('resourcequotas', {}, signal),
    lackingRights(namespace, ADOPTION_RIGHTS, signal),
  ]);
  if (denied) return lacking(`you may not ${denied}, which a volume for each node needs`);
  const left = (resource: string): number =>
    Math.min(
      ...quotas.flatMap(({ status: { hard = {}, used = {} } = {} }) =>
        Object.keys(hard)
          .filter((key) => isQuotaFor(key, resource, classPrefix(found.storageClass)))
          .map((key) => amountOf(hard[key]) - amountOf(used[key])),
      ),
    );
  const bytes = Math.min(found.bytes ?? 0, Math.floor(left('requests.storage') / ranks / GIB) * GIB);
  if (left('persistentvolumeclaims') < ranks || !bytes)
    return lacking(`its storage quota has no room for a volume on each of ${ranks} nodes`);
  return { autoWorkspace: { ...found, bytes, isShareable } };
}

/** Nothing tells which access modes a class has but asking for one. A class that is slow to answer is asked again. */
async function tryToShare(scope: Scope, signal: AbortSignal | undefined): Promise<boolean> {
  const { cluster, namespace } = scope;
  const body = trialClaim(cluster, 'ReadWriteMany');
  const made = await namespace.create<Claim>('persistentvolumeclaims', body, signal).catch(tolerate(400, 403, 422));
  if (!made) return false;
  try {
    const outcome = await awaitBinding(namespace, made.metadata.name, signal);
    const file = sharingFile(scope, made.spec.storageClassName ?? '');
    if (outcome !== 'slow') writeAtomically(file, JSON.stringify(outcome === 'bound'));
    return outcome === 'bound';
  } finally {
    await deleteClaim(namespace, made.metadata.name);
    // Until it has gone, it may fill the quota that the job's own claim needs.
    for (let looks = 0; looks < 50; looks++, await sleep(100, signal))
      if (typeof (await dryRunClaim(scope, cluster.autoWorkspace?.bytes, signal)) !== 'string') break;
  }
}

function trialClaim(cluster: KubeCluster, accessMode: string): Json {
  const metadata = { name: `sortie-trial-${randomBytes(4).toString('hex')}`, labels: MANAGED_BY };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: claimSpec(cluster, accessMode) };
}

function sharingFile({ namespace: { api, name }, surroundings }: Scope, storageClass: string): string {
  return join(
    surroundings.home,
    'cache',
    `sharing-${shortHash(api.context.server.entry.server, name, storageClass)}.json`,
  );
}

/** A quota is for all classes, or for the one that is named in a claim, or in the text of a refusal. */
function isQuotaFor(key: string, resource: string, naming: Claim | string): boolean {
  const text = typeof naming === 'string' ? naming : classPrefix(naming.spec.storageClassName);
  return key === resource || (key.endsWith(`/${resource}`) && text.includes(key.slice(0, -resource.length)));
}

function classPrefix(storageClass: string | undefined): string {
  return `${storageClass}.storageclass.storage.k8s.io/`;
}
