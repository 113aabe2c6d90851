import type { Run } from '../../model/run.ts';
import { taskCount } from '../../model/sweep.ts';
import { unstartedAmong } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { parseRanges } from '../../text/ranges.ts';
import { compact, sectionNamed } from '../../transport/shell.ts';
import { askRoot, type Root, rootScript } from './root.ts';
import { TAKEN_BACK } from './sweeps.ts';
import functions from './take-back.sh?raw';
import { WITHDRAWN } from './verdict.ts';

/** Takes the claims of those of these tasks that have not started, in one call, and gives all that it holds by then. */
export async function claimTasks(root: Root, sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]> {
  const asked = unstartedAmong(sweep, tasks);
  if (!asked.length) return [];
  const start = rootScript(root, sweep, { id: sweep.id, tasks: taskCount(sweep.spec), taken_back: TAKEN_BACK });
  const script = `${start}open_root\ndir=$root/jobs/$id\n${compact(claim + functions)}set -- ${asked.join(' ')}
make_folders "$@" || cannot_write
for index do take_back "$index"; done
wind_up`;
  const reply = await askRoot(root, script, signal);
  if (sectionNamed(reply, 'absent')?.words[0] === WITHDRAWN) return asked;
  const taken = new Set([
    ...parseRanges(sweep.takenBack),
    ...reply.flatMap(({ name, words }) => (name === 'taken' ? Number(words[0]) : [])),
  ]);
  return asked.filter((task) => taken.has(task));
}
