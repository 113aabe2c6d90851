import type { JobCounts } from '../../../model/capacity.ts';
import { askRoot, type Root, rootScript } from '../../folder/root.ts';
import { PROCESS_FUNCTIONS } from '../processes.ts';

const COUNT = `open_root
for job in "$root"/jobs/*; do
  case \${job##*/} in *.*) continue ;; esac
  [ -O "$job" ] && [ ! -e "$job/exit" ] && find_process "$job" '' '' && [ "$state" = active ] || continue
  if [ -e "$job/started" ] || [ -n "$(live_runners "$job".*)" ]; then mark running; else mark waiting; fi
done`;

/** The user's jobs on one machine, from any laptop. A count from the ledger would wait for a machine that is down. */
export async function countOwnJobs(root: Root, signal?: AbortSignal): Promise<JobCounts> {
  const reply = await askRoot(root, rootScript(root, undefined, {}) + PROCESS_FUNCTIONS + COUNT, signal);
  const count = (state: string): number => reply.filter(({ name }) => name === state).length;
  return { running: count('running'), waiting: count('waiting') };
}
