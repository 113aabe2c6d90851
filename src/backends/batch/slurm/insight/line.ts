import type { Position } from '../../../../model/diagnosis.ts';
import { parseSlurmTime } from '../../../../text/units.ts';
import { COMPETES } from '../reasons.ts';
import { parseGres } from './layout.ts';

export const OWN_FIELDS =
  'JobID:0|,Partition:0|,StartTime:0|,TimeLimit:0|,NumNodes:0|,tres-per-node:0|,Account:0|,Reservation:0|,Dependency:0|,Reason:0';
export const LINE_FIELDS = 'JobID:0|,Partition:0|,PriorityLong:0|,Reason:0';

/** A waiting job, as Slurm has it now: a site's filter or an administrator may have changed the request. */
export interface Pending {
  nativeId: string;
  partitions: string[];
  /** In seconds since 1970. */
  estimatedStart?: number;
  timeSeconds?: number;
  nodes: number;
  gpus?: { type: string; count: number };
  account?: string;
  reservation?: string;
  dependency?: string;
  reason: string;
}

/** Of these ids, the first that waits. The waiting tasks of an array have the array's. */
export function parsePending(text: string, ...nativeIds: string[]): Pending | undefined {
  const rows = new Map(rowsOf(text, 10).map((cells) => [cells[0], cells]));
  const [cells] = nativeIds.flatMap((id) => (rows.has(id) ? [rows.get(id)] : []));
  if (!cells) return undefined;
  const known = cells.map((cell) => (/^(\(null\)|N\/A)$/.test(cell) ? undefined : cell || undefined));
  const [nativeId = '', partitions = '', start, time = '', nodes = '', gres = '', account, reservation, dependency] =
    known;
  return {
    nativeId,
    partitions: partitions.split(','),
    estimatedStart: Number(start) || undefined,
    timeSeconds: parseSlurmTime(time),
    nodes: Number.parseInt(nodes, 10) || 1,
    gpus: parseGres(gres)[0],
    account,
    reservation,
    dependency,
    reason: known.slice(9).join('|'),
  };
}

export function pendingIds(text: string): string[] {
  return rowsOf(text, 10).map(([id = '']) => id);
}

/** Slurm takes a partition's jobs by priority, and then by age. Those that could not start anyway hold nobody up. */
export function positionIn(line: string, nativeId: string, queue: string): Position | undefined {
  const ready = rowsOf(line, 4)
    .filter(([id, partitions = '', , reason = '']) => {
      return partitions.split(',').includes(queue) && (id === nativeId || COMPETES.test(reason));
    })
    .map(([id, , priority]) => ({ id: Number(id), priority: Number(priority) }))
    .sort((a, b) => b.priority - a.priority || a.id - b.id);
  const place = ready.findIndex(({ id }) => id === Number(nativeId)) + 1;
  return place ? { queue, place, of: ready.length } : undefined;
}

function rowsOf(text: string, least: number): string[][] {
  return text
    .split('\n')
    .map((line) => line.trim().split('|'))
    .filter((cells) => cells.length >= least && /^\d+$/.test(cells[0] ?? ''));
}
