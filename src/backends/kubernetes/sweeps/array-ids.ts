import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { JobSpec } from '../../../model/spec.ts';
import { idsIn, taskIds } from '../../../model/sweep.ts';
import type { Metadata } from '../objects.ts';

/** On a Job whose tasks are not numbered from 0, and on its pods: their ids, which the indexes stand for in their order. */
const TASK_IDS = 'sortie/task-ids';
/** Each pod has a copy, and all of an object's annotations may take 256 KiB. A longer list is packed. */
const LONGEST_PLAIN = 1000;
/** It starts the steps from id to id, deflated and in base64. */
const PACKED = 'steps:';

/** A query asks for each of a Job's pods and indexes in turn. */
let latest = { text: '', ids: [] as number[] };

export function idAnnotations(spec: JobSpec): Record<string, string> {
  const { array, only } = spec.sweep ?? {};
  const text = array ? (array.only ?? array.ids) : only;
  if (!text) return {};
  if (text.length <= LONGEST_PLAIN) return { [TASK_IDS]: text };
  const steps = taskIds(spec).map((id, position, ids) => id - (ids[position - 1] ?? 0));
  return { [TASK_IDS]: PACKED + deflateRawSync(steps.join(' ')).toString('base64') };
}

/** The id of the task in this place among those of a Job, or of a pod's Job. */
export function idAt({ annotations }: Metadata, place: number): number {
  const text = annotations?.[TASK_IDS];
  if (!text) return place;
  if (text !== latest.text) latest = { text, ids: text.startsWith(PACKED) ? unpack(text) : idsIn(text) };
  return latest.ids[place] ?? -1;
}

function unpack(text: string): number[] {
  const steps = inflateRawSync(Buffer.from(text.slice(PACKED.length), 'base64'), { maxOutputLength: 2 ** 24 });
  const ids: number[] = [];
  for (const step of steps.toString().split(' ')) ids.push((ids.at(-1) ?? 0) + Number(step));
  return ids;
}
