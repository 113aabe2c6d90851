import { join } from 'node:path';
import { findPlaces, type Surroundings } from '../../config/index.ts';
import { shortHash } from '../../job/id.ts';
import { parseDuration } from '../../job/units.ts';
import { readCache, removeIfAny, writeAtomically } from '../../system/files.ts';

const SECONDS_A_DAY = 86_400;

/** `until` is in milliseconds. Without it, the cluster stays off until it is enabled. */
export interface Pause {
  until?: number;
}

export function pauseOf(cluster: string, where: Surroundings): Pause | undefined {
  const pause = readCache<Pause>(fileOf(cluster, where));
  return pause?.until && pause.until <= Date.now() ? undefined : pause;
}

/** `period` is a number of days, a Slurm time, or like `1d 6h`. */
export function disable(cluster: string, period: string | undefined, where: Surroundings): Pause {
  const isDays = /^0*[1-9]\d{0,5}$/.test(period ?? '');
  const seconds = period === undefined ? undefined : isDays ? Number(period) * SECONDS_A_DAY : parseDuration(period);
  const pause = { until: seconds && Date.now() + seconds * 1000 };
  writeAtomically(fileOf(cluster, where), JSON.stringify(pause));
  return pause;
}

export function enable(cluster: string, where: Surroundings): void {
  removeIfAny(fileOf(cluster, where));
}

export function pauseText(cluster: string, { until }: Pause): string {
  return `${cluster} is disabled${until ? ` until ${new Date(until).toLocaleString('sv')}` : ''}.`;
}

function fileOf(cluster: string, where: Surroundings): string {
  const { home, project } = findPlaces(where);
  return join(home, 'compat', 'cluv', `disabled-${shortHash(project, cluster)}.json`);
}
