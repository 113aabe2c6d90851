import type { JobSpec } from '../../../model/spec.ts';
import { idsIn } from '../../../model/sweep.ts';
import type { Metadata } from '../objects.ts';

/** On the Job of an array and on its pods: the ids of its tasks, which a Job's indexes stand for in their order. */
const TASK_IDS = 'sortie/task-ids';

/** A query asks for each of a Job's pods and indexes in turn. */
let latest = { text: '', ids: [] as number[] };

export function idAnnotations({ sweep }: JobSpec): Record<string, string> {
  return sweep?.array ? { [TASK_IDS]: sweep.array.only ?? sweep.array.ids } : {};
}

/** The id of the task in this place among those of a Job, or of a pod's Job. */
export function idAt({ annotations }: Metadata, place: number): number {
  const text = annotations?.[TASK_IDS];
  if (!text) return place;
  if (text !== latest.text) latest = { text, ids: idsIn(text) };
  return latest.ids[place] ?? -1;
}
