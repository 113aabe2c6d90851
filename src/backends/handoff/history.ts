import type { Run } from '../../model/run.ts';
import { quote } from '../../text/shell-words.ts';
import { ask } from '../../transport/shell.ts';
import type { Place } from '../place.ts';

/** Whether a run's log goes on from that of the job's earlier attempts, as it does once its runner has started one. */
export async function hasWholeLog(root: Place, { id }: Run, signal: AbortSignal | undefined): Promise<boolean> {
  const dir = quote(`${root.path}/jobs/${id}`);
  const script = `[ ! -e ${dir}/started ] || [ ! -e ${dir}/log ] || mark log\n`;
  return (await ask(root.shell, { script, signal })).length > 0;
}
