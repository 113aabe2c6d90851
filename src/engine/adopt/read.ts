import type { ValidateFunction } from 'ajv';
import { parseArray } from '../../config/params/array.ts';
import { MOST_POINTS } from '../../config/params/axis.ts';
import { CARRIED_FORMAT, type Carried } from '../../model/carried.ts';
import { withoutShard } from '../../model/id.ts';
import { paramsJson } from '../../model/params.ts';
import { isEntrantId, raceIdOf } from '../../model/race.ts';
import { taskCount } from '../../model/sweep.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import { lazy } from '../../text/lazy.ts';
import { isDeeperThan } from '../../text/param-tree.ts';
import { CARRIED_SCHEMA } from './schema.ts';

/** Far more than any pod's manifest has, and far less than overflows the stack as the ledger is written. */
const MOST_LEVELS = 100;

const validator = lazy(async (): Promise<ValidateFunction<Carried>> => {
  const { Ajv } = (await import('ajv')).default;
  return new Ajv({ removeAdditional: true, discriminator: true, strictTypes: false }).compile<Carried>(CARRIED_SCHEMA);
});

/** Checks the record that was found under `id`, and drops what a cluster has no say in. `why` tells what is wrong. */
export async function readCarried(id: string, text: string): Promise<Carried | { why: string }> {
  const damaged = (how: string) => ({ why: `its record is damaged (${how})` });
  if (!text.trim()) return damaged('it is empty, or cannot be read');
  let value: { format?: unknown } | null;
  try {
    value = JSON.parse(text);
  } catch {
    return damaged('it is not JSON');
  }
  const format = value?.format;
  if (typeof format === 'number' && format > CARRIED_FORMAT)
    return {
      why: `its record has format ${format}, and this sortie knows none past ${CARRIED_FORMAT}. Upgrade sortie`,
    };
  const validate = await validator();
  if (!validate(value)) {
    const { instancePath, message } = validate.errors?.[0] ?? {};
    return damaged(`${instancePath?.slice(1).replace(/[^\w/]/g, '?') || 'it'} ${message}`);
  }
  const fault = faultIn(id, value);
  return fault ? damaged(fault) : value;
}

/** What a schema cannot tell, and would break every later listing. */
function faultIn(id: string, carried: Carried): string | undefined {
  const { entrant, shard, submittedAt } = carried;
  const spec = { ...carried.spec, envFiles: [] };
  if (carried.id !== id) return `it is that of ${carried.id}`;
  if (raceIdOf(id) !== (entrant?.id ?? id) || (entrant && isEntrantId(entrant.id)) || entrant?.id === id)
    return 'it names no race of its own';
  if (withoutShard(id) !== (shard?.id ?? id) || (shard && (shard.id === id || entrant || !spec.sweep?.only)))
    return 'it names no sweep of its own';
  if ([carried, entrant, shard].some((part) => !Date.parse(part?.submittedAt ?? submittedAt)))
    return 'its date is none';
  if (isDeeperThan(spec.pod, MOST_LEVELS)) return 'its pod settings are nested too deeply';
  try {
    const { axes = [], array, only } = spec.sweep ?? {};
    for (const ids of [array?.ids, array?.only]) if (ids) parseArray(ids);
    const points = taskCount({ sweep: spec.sweep && { ...spec.sweep, only: undefined } });
    if (points > MOST_POINTS) return 'it has too many tasks';
    if ([only, shard?.only].some((tasks) => tasks && !isSubset(tasks, points)))
      return 'it has tasks that its sweep has no points for';
    for (const { keys, rows } of axes)
      for (const row of rows) {
        if (row.length !== keys.length) return 'a point of its sweep lacks values';
        for (const json of row) parseExactJson(json);
      }
    if (!(parseExactJson(paramsJson(spec, 0)) instanceof Map)) return 'its parameters are no table';
    return undefined;
  } catch {
    return 'its parameters or tasks cannot be read';
  }
}

/** Whether these ranges are ascending and apart, and below `count`. It spells none out, as they may be vast. */
function isSubset(ranges: string, count: number): boolean {
  let next = 0;
  for (const range of ranges.split(',')) {
    const [first = Number.NaN, last = first] = range.split('-').map(Number);
    if (!(next <= first && first <= last && last < count)) return false;
    next = last + 1;
  }
  return true;
}
