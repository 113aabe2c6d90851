import { gunzipSync } from 'node:zlib';
import { isKind, SortieError } from '../../errors.ts';
import type { Discovered } from '../discovered.ts';
import { discoverInRoot } from '../folder/discover.ts';
import {
  ACCEPTED,
  END_NOTE,
  ENDED_LABEL,
  OWNER_LABEL,
  RECORD_KEY,
  RECORD_SUFFIX,
  type RecordSecret,
} from './records.ts';
import type { Site } from './site.ts';

const LARGEST_RECORD_BYTES = 64 * 1024 ** 2;

/** This user's jobs in the namespace, and those that have left only a folder on the workspace that the user named. */
export async function discover(site: Site, signal?: AbortSignal, wanted?: 'unfinished'): Promise<Discovered[]> {
  if (wanted && !site.hasApi) return [];
  const { cluster, namespace } = site;
  const owner = await site.owner(signal);
  const query = { labelSelector: `${OWNER_LABEL}=${owner},!${ENDED_LABEL}` };
  const secrets = owner && (await namespace.listIfAllowed<RecordSecret>('secrets', query, signal));
  if (!secrets) {
    if (wanted) return [];
    const [cause, fix] = owner
      ? [`you may not list the Secrets of ${namespace.name}, which hold the jobs' records`, 'Ask for that right.']
      : ['its API server does not tell who you are, so no job can be known for yours', 'It takes Kubernetes 1.28.'];
    throw new SortieError('cluster', `${cluster.name}: ${cause}.`, fix);
  }
  const found = secrets.flatMap(fromSecret);
  if (wanted || !cluster.workspace) return found;
  const ids = new Set(found.map(({ id }) => id));
  return [...found, ...(await onWorkspace(site, owner, signal)).filter(({ id }) => !ids.has(id))];
}

function fromSecret({ metadata: { name, annotations }, data }: RecordSecret): Discovered[] {
  if (!name.endsWith(RECORD_SUFFIX)) return [];
  const id = name.slice(0, -RECORD_SUFFIX.length);
  // With a placement, a job whose Job has been deleted is not taken for one that is on its way.
  const placement = annotations?.[ACCEPTED] ? { nativeId: id } : undefined;
  return [{ id, record: unpacked(data?.[RECORD_KEY]), placement, isCancelled: Boolean(annotations?.[END_NOTE]) }];
}

/** What cannot be unpacked reads as a damaged record. */
function unpacked(base64 = ''): string {
  try {
    return gunzipSync(Buffer.from(base64, 'base64'), { maxOutputLength: LARGEST_RECORD_BYTES }).toString();
  } catch {
    return '';
  }
}

/** Only a pod puts a record there, so its job was accepted. Users share uids, so the record names its owner. */
async function onWorkspace(site: Site, owner: string, signal: AbortSignal | undefined): Promise<Discovered[]> {
  try {
    return (await discoverInRoot(site.workspace.access.root(), signal))
      .filter(({ record }) => ownerNamedIn(record, owner) === owner)
      .map(({ id, record }) => ({ id, record, placement: { nativeId: id } }));
  } catch (error) {
    if (!isKind(error, 'cluster', 'usage', 'rejected')) throw error;
    site.surroundings.onNote(`${error.message}\nJobs that have left only a folder on the workspace are not found.`);
    return [];
  }
}

/** A record that is missing or damaged gives `otherwise`, so that the user is told of it. */
function ownerNamedIn(record: string | undefined, otherwise: string): unknown {
  try {
    return JSON.parse(record ?? '').owner;
  } catch {
    return otherwise;
  }
}
