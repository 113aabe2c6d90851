import { posix } from 'node:path';
import { formatRanges } from '../../job/ranges.ts';
import type { JobRecord } from '../../job/record.ts';
import { projectPrefix } from '../../runner/job-files.ts';
import { searchStarts } from '../../runner/output-globs.ts';
import { ask, compact, type Shell, sectionNamed } from '../../transport/shell.ts';
import type { Outputs } from '../backend.ts';
import { noOutputs, parseListing, selectOutputs } from './listing.ts';
import script from './outputs.sh?raw';
import { LIST_PATIENCE_MS, shellReaders } from './over-shell.ts';
import forTasks from './tasks.sh?raw';
import { joinedTree, type Origin, taskLogPath, taskOutputPath } from './tree.ts';

/** Any number of tasks cost one listing, and their small files come in shared batches. `locate` sets `$root`. */
export async function openShellTaskOutputs(
  shell: Shell,
  locate: string,
  sweep: JobRecord,
  tasks: number[],
  signal?: AbortSignal,
): Promise<Outputs> {
  const origins = await listTasks(shell, locate, sweep, tasks, undefined, signal);
  if (!origins) return noOutputs(`The folders of ${sweep.id}'s tasks are gone.`);
  const search: Outputs['search'] = async (globs, signal) => {
    const found = (await listTasks(shell, locate, sweep, tasks, globs, signal)) ?? new Map();
    for (const [path, origin] of found) origins.set(path, origin);
    return joinedTree(found).files;
  };
  return { ...joinedTree(origins), search };
}

/** Their logs and outputs; or with `globs`, whatever matches in each one's folder. */
async function listTasks(
  shell: Shell,
  locate: string,
  sweep: JobRecord,
  tasks: number[],
  globs: string[] | undefined,
  signal: AbortSignal | undefined,
): Promise<Map<string, Origin> | undefined> {
  const listing = globs
    ? `mark listing; (cd "$dir/work/$prefix" && list_existing ${searchStarts(globs)}) 2>/dev/null; true`
    : 'send_listing';
  const each = (command: string): string => `for_tasks "$root/jobs/${sweep.id}" ${formatRanges(tasks)} ${command}\n`;
  const list = [
    locate,
    compact(forTasks),
    'dir=\nfirst() { [ -n "$dir" ] || [ ! -e "$1/jobs/$2/point.sh" ] || dir=$1/jobs/$2; }\n',
    each('first'),
    compact(script),
    `model=$dir\nmark model "\${dir##*/}"\n`,
    `list() { mark task "$2"; dir=$1/jobs/$2; ${listing}; }\n`,
    each('list'),
    'name() { [ ! -e "$2/log" ] || echo "$2/log"; }\nmark logs\ncd "$root/jobs" || exit\n',
    `${each('name').trim()} | xargs sh -c '. "$0/folder.sh" && [ $# -eq 0 ] || describe "$@"' "$model"`,
  ];
  const reply = await ask(shell, { script: list.join(''), patienceMs: LIST_PATIENCE_MS, signal });
  const model = sectionNamed(reply, 'model')?.words[0];
  if (!model) return undefined;

  const part = shellReaders(
    shell,
    `${locate}dir=$root/jobs/${sweep.id}.${taskOf(model)}\n${compact(script)}base=$root/jobs\n`,
  );
  const origins = new Map<string, Origin>();
  for (const file of globs ? [] : parseListing(sectionNamed(reply, 'logs')?.text ?? ''))
    origins.set(taskLogPath(taskOf(file.path)), { part, file });
  let task = 0;
  for (const { name, words, text } of reply) {
    if (name === 'task') task = taskOf(words[0] ?? '');
    if (name !== 'listing') continue;
    const folder = posix.join(`${sweep.id}.${task}`, 'work', projectPrefix(sweep) ?? '', '/');
    for (const file of selectOutputs(parseListing(text), { ...sweep.spec, outputs: globs ?? sweep.spec.outputs }))
      origins.set(taskOutputPath(task, file.path), { part, file: { ...file, path: folder + file.path } });
  }
  return origins;
}

function taskOf(folder: string): number {
  return Number.parseInt(folder.split('.')[1] ?? '', 10);
}
