import { join } from 'node:path';
import { findPlaces } from '../../index.ts';
import { shortHash } from '../../model/id.ts';
import { readCache as readJson, removeIfAny } from '../../system/files.ts';
import { parseDuration } from '../../text/units.ts';
import { changeCache, type Owner, readCache } from './cache.ts';

const SECONDS_A_DAY = 86_400;

/** `until` is in milliseconds. Without it, the cluster stays off until it is enabled. */
export interface Pause {
  until?: number;
}

export function pauseOf(cluster: string, project: Owner): Pause | undefined {
  const entry = readCache(project).disabled_clusters?.[cluster];
  const pause = entry
    ? { until: entry.disabled_until ? new Date(entry.disabled_until).getTime() : undefined }
    : readJson<Pause>(earlierFileOf(cluster, project));
  return pause?.until && pause.until <= Date.now() ? undefined : pause;
}

/** `period` is a number of days, a Slurm time, or like `1d 6h`. */
export async function disable(cluster: string, period: string | undefined, project: Owner): Promise<Pause> {
  const isDays = /^0*[1-9]\d{0,5}$/.test(period ?? '');
  const seconds = period === undefined ? undefined : isDays ? Number(period) * SECONDS_A_DAY : parseDuration(period);
  const until = seconds && Date.now() + seconds * 1000;
  const entry = { disabled_at: new Date(), disabled_until: until ? new Date(until) : null };
  await changeCache(project, (cache) => ({ disabled_clusters: { ...cache.disabled_clusters, [cluster]: entry } }));
  removeIfAny(earlierFileOf(cluster, project));
  return { until };
}

export function enable(cluster: string, project: Owner): Promise<void> {
  removeIfAny(earlierFileOf(cluster, project));
  return changeCache(project, (cache) => ({ disabled_clusters: { ...cache.disabled_clusters, [cluster]: undefined } }));
}

export function pauseText(cluster: string, { until }: Pause): string {
  return `${cluster} is disabled${until ? ` until ${new Date(until).toLocaleString('sv')}` : ''}.`;
}

/** Where earlier versions of sortie stored a pause. */
function earlierFileOf(cluster: string, { options }: Owner): string {
  const { home, project } = findPlaces(options);
  return join(home, 'compat', 'cluv', `disabled-${shortHash(project, cluster)}.json`);
}
