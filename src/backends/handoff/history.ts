import type { Run } from '../../model/run.ts';
import { quote } from '../../text/shell-words.ts';
import { ask } from '../../transport/shell.ts';
import type { Place } from '../place.ts';

/** Whether a run's log goes on from that of the job's earlier attempts, which it has then taken from what was staged. */
export async function hasWholeLog(root: Place, { id }: Run, signal: AbortSignal | undefined): Promise<boolean> {
  const [own, staged] = [`jobs/${id}/log`, `staged/${id}/history/log`].map((path) => quote(`${root.path}/${path}`));
  const script = `[ -e ${staged} ] || [ ! -e ${own} ] || mark log\n`;
  return (await ask(root.shell, { script, signal })).length > 0;
}
