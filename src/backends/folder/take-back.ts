import type { Run } from '../../model/run.ts';
import { taskCount } from '../../model/sweep.ts';
import { takeBackWith } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { compact, sectionNamed } from '../../transport/shell.ts';
import { askRoot, type Root, rootScript } from './root.ts';
import { TAKEN_BACK } from './sweeps.ts';
import functions from './take-back.sh?raw';
import { WITHDRAWN } from './verdict.ts';

/** Takes the claims of those of these tasks that have not started, in one call, and gives all that it holds by then. */
export function claimTasks(root: Root, sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]> {
  return takeBackWith(sweep, tasks, async (asked) => {
    const start = rootScript(root, sweep, { id: sweep.id, tasks: taskCount(sweep.spec), taken_back: TAKEN_BACK });
    const script = `${start}${compact(claim + functions)}set -- ${asked.join(' ')}
make_folders "$@" || cannot_write
for index do take_back "$index"; done
wind_up`;
    const reply = await askRoot(root, script, signal);
    if (sectionNamed(reply, 'absent')?.words[0] === WITHDRAWN) return asked;
    return reply.flatMap(({ name, words }) => (name === 'taken' ? Number(words[0]) : []));
  });
}
