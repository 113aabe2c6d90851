import { hostname } from 'node:os';
import { gzipSync } from 'node:zlib';
import { isSetback } from '../../errors.ts';
import { carriedText } from '../../model/carried.ts';
import { endNoteText } from '../../model/end-note.ts';
import { shortHash } from '../../model/id.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Run, Submission } from '../../model/run.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { inTurns } from '../../system/turns.ts';
import { tolerate } from '../../transport/kube/api.ts';
import { SECRET_BYTES } from './bundle.ts';
import type { Namespace } from './namespace.ts';
import { ID_LABEL, MANAGED_BY, type Metadata } from './objects.ts';

/**
 * A job's record is a Secret of its own, as it holds the command and its variables. It goes with the job's own volume,
 * else with its Job. Once the job is adopted it outlasts both, in order to hold the end note.
 */

export const OWNER_LABEL = 'sortie/owner';
/** Present once the job's workload has been made. */
export const ACCEPTED = 'sortie/accepted';
/** The day of the job's removal, as `20260131`. */
export const ENDED_LABEL = 'sortie/ended';
export const END_NOTE = 'sortie/end-note';
export const RECORD_KEY = 'record.gz';
export const RECORD_SUFFIX = '-record';
const NOTES_LAST_MS = 90 * 86_400_000;
const REQUESTS_AT_ONCE = 8;

export interface RecordSecret {
  metadata: Metadata;
  data?: Record<string, string>;
}

/** No object says who made it. This stands for the user whom the API server takes this login for, if it tells. */
export async function ownerIn({ api }: Namespace, signal?: AbortSignal): Promise<string | undefined> {
  const request = { method: 'POST', body: { kind: 'SelfSubjectReview' }, signal } as const;
  const review = await api
    .call<{ status?: { userInfo?: { username?: string } } }>(
      '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      request,
    )
    .catch(tolerate(403, 404, 405));
  const name = review?.status?.userInfo?.username;
  return name && shortHash(name);
}

/** A job runs without its record too, so a failure is only noted. Doing it twice makes one. */
export async function storeRecord(
  namespace: Namespace,
  job: Submission,
  volume: Metadata | undefined,
  { signal, onNote }: Watcher,
): Promise<void> {
  const { id, owner } = job;
  const fail = (why: string): void => onNote?.(`No other machine can adopt ${id}. ${why}`);
  const packed = gzipSync(carriedText(job));
  if (packed.length > SECRET_BYTES) return fail('Its record is larger than a Secret can be.');
  const metadata = {
    name: id + RECORD_SUFFIX,
    labels: { ...MANAGED_BY, [ID_LABEL]: id, [OWNER_LABEL]: owner },
    ownerReferences: volume && [
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name: volume.name, uid: volume.uid },
    ],
  };
  const body = { apiVersion: 'v1', kind: 'Secret', metadata, data: { [RECORD_KEY]: packed.toString('base64') } };
  await namespace
    .create('secrets', body, signal)
    .catch(tolerate(409))
    .catch((error) => isSetback(error) && fail(error.message));
}

/** The job is accepted, whatever comes of this. */
export async function markAccepted(namespace: Namespace, job: Submission, ownerReferences?: unknown[]): Promise<void> {
  const metadata = { annotations: { [ACCEPTED]: 'true' }, ownerReferences };
  await change(namespace, job.id, { metadata }).catch(() => {});
}

/** Without its id's label and its owner, nothing that deletes the job's other objects takes it. */
export async function markAdopted(namespace: Namespace, jobs: Run[], signal?: AbortSignal): Promise<void> {
  const body = { metadata: { labels: { [ID_LABEL]: null }, ownerReferences: null } };
  await inTurns(jobs, REQUESTS_AT_ONCE, ({ id }) => change(namespace, id, body, signal));
}

/** For a job that is over, or that is being cancelled. Nothing else rests on it, so a refusal is passed over. */
export async function writeEndNote(namespace: Namespace, job: Run, isRemoved: boolean): Promise<void> {
  const annotations = { [END_NOTE]: endNoteText(job, hostname()) };
  const labels = { [ENDED_LABEL]: dayOf(Date.now()) };
  await change(
    namespace,
    job.id,
    isRemoved ? { metadata: { annotations, labels }, data: null } : { metadata: { annotations } },
  );
}

export async function readEndNote(namespace: Namespace, job: Run, signal?: AbortSignal): Promise<string | undefined> {
  const name = sweepIdOf(job.id) + RECORD_SUFFIX;
  const found = await namespace.get<RecordSecret>('secrets', name, signal).catch(tolerate(403, 404));
  return found?.metadata.annotations?.[END_NOTE];
}

export async function deleteOldEndNotes(namespace: Namespace, owner: string): Promise<void> {
  const query = { labelSelector: `${OWNER_LABEL}=${owner},${ENDED_LABEL}<${dayOf(Date.now() - NOTES_LAST_MS)}` };
  await namespace.api.call(namespace.path('secrets'), { method: 'DELETE', query }).catch(tolerate(403));
}

function change(namespace: Namespace, id: string, body: object, signal?: AbortSignal): Promise<unknown> {
  return namespace.patch('secrets', id + RECORD_SUFFIX, body, signal).catch(tolerate(403, 404, 422));
}

function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10).replaceAll('-', '');
}
