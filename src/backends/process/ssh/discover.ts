import type { Placement } from '../../../model/run.ts';
import { quoteAll } from '../../../text/shell-words.ts';
import { sectionNamed } from '../../../transport/shell.ts';
import { askRoot, rootScript } from '../../folder/root.ts';
import type { Machine } from '../machine.ts';
import { PROCESS_FUNCTIONS } from '../processes.ts';

const PLACE = `open_root
mark root
printf %s "$root"
for id do
  find_process "$root/jobs/$id" '' ''
  [ "$state" = elsewhere ] || mark "job:$id" "$pid"
done`;

/** Those of a root's jobs that were started on this one machine, with their placements. Others may share its disk. */
export async function placeOn<T extends { id: string }>(
  { site, root }: Machine,
  found: T[],
  signal?: AbortSignal,
): Promise<(T & { placement: Placement })[]> {
  if (!found.length) return [];
  const ids = `set -- ${quoteAll(found.map(({ id }) => id))}\n`;
  const reply = await askRoot(root, rootScript(root, undefined, {}) + PROCESS_FUNCTIONS + ids + PLACE, signal);
  const expanded = sectionNamed(reply, 'root')?.text;
  const pids = new Map(reply.map(({ name, words }) => [name, words.join(' ')]));
  return found.flatMap((job) => {
    const nativeId = pids.get(`job:${job.id}`) ?? '';
    return /^[1-9]\d*$/.test(nativeId) ? { ...job, placement: { nativeId, root: expanded, site } } : [];
  });
}
