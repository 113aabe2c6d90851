import { partId } from '../../model/id.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { taskStatuses } from '../../model/tasks.ts';
import { formatRanges } from '../../text/ranges.ts';
import type { Shell } from '../../transport/shell.ts';
import type { OutputFile, Outputs } from '../backend.ts';
import { selectOutputs } from './listing.ts';
import { shellReaders } from './over-shell.ts';
import { type FolderSurvey, outputsIn, projectFolder, type SurveyRequest, survey, writtenIn } from './survey.ts';
import { joinedTree, type Origin, taskLogPath, taskOutputPath } from './tree.ts';

/** The files of one task's folder that are wanted, each with its path from there. */
type Choose = (folder: FolderSurvey, status: Status, nowSeconds: number) => [file: OutputFile, source: string][];

/** Any number of tasks cost one listing, and their small files come in shared batches. `locate` sets `$root`. */
export async function openShellTaskOutputs(
  shell: Shell,
  locate: string,
  sweep: Run,
  tasks: number[],
  signal?: AbortSignal,
): Promise<Outputs> {
  const statuses = taskStatuses(sweep);
  // The tasks of an array work in a folder that is not theirs, as jobs in a workdir do.
  const surveyed: Run = isArray(sweep.spec) ? { ...sweep, spec: { ...sweep.spec, sync: 'none', outputs: [] } } : sweep;
  const part = shellReaders(shell, `${locate}base=$root/jobs\n`);
  const inProject = (files: OutputFile[]): ReturnType<Choose> =>
    files.map((file) => [file, projectFolder(sweep) + file.path]);

  async function list(chosen: number[], of: SurveyRequest['of'], choose: Choose, signal: AbortSignal | undefined) {
    const folders = `task_folders ${sweep.id} ${formatRanges(chosen)}`;
    const enter = `${locate}[ -d "$root/jobs" ] || exit 0\ncd "$root/jobs" || exit\n`;
    const found = await survey(shell, surveyed, { locate: enter, folders, of }, signal);
    const origins = new Map<string, Origin>();
    for (const task of chosen) {
      const folder = found?.folders.get(partId(sweep.id, task));
      if (!found || !folder) continue;
      const add = (path: string, file: OutputFile, source: string): unknown =>
        origins.set(path, { part, file: { ...file, path: `${partId(sweep.id, task)}/${source}` } });
      const log = Array.isArray(of) ? undefined : folder.own.get('log');
      if (log) add(taskLogPath(task), log, 'log');
      for (const [file, source] of choose(folder, statuses.get(task) ?? sweep.status, found.nowSeconds))
        add(taskOutputPath(task, file.path), file, source);
    }
    return { ...found, origins, gaps: found?.gaps ?? [] };
  }

  const ofOutputs: Choose = (folder, status, now) => inProject(outputsIn(folder, sweep, status, now));
  const { origins, gaps, folders, nowSeconds = 0 } = await list(tasks, undefined, ofOutputs, signal);
  const lostTasks = tasks.filter((task) => {
    const { state, startedAt } = statuses.get(task) ?? sweep.status;
    return isFinal(state) && startedAt && !gaps.length && !folders?.get(partId(sweep.id, task))?.own.has('log');
  });
  return {
    ...joinedTree(origins),
    gaps,
    nowMs: nowSeconds * 1000 || undefined,
    lost: lostTasks.length
      ? `The folder or the log of ${partId(sweep.id, formatRanges(lostTasks))} is gone.`
      : undefined,
    lostTasks,
    async search(globs, signal) {
      const matching: Choose = ({ asListed, unlisted }) =>
        inProject(selectOutputs([...asListed, ...unlisted], { ...sweep.spec, outputs: globs }));
      const found = await list(tasks, globs, matching, signal);
      for (const [path, origin] of found.origins) origins.set(path, origin);
      return joinedTree(found.origins).files;
    },
    async written(signal) {
      const asked = new Set(tasks);
      // A task that was never seen to start may have files all the same.
      const isWhole = [...statuses].every(([task, { startedAt }]) => !startedAt || asked.has(task));
      const all: Choose = (folder, status, now) => writtenIn(folder, sweep, status, now);
      const { origins, gaps, seal } = await list(isWhole ? [...statuses.keys()] : tasks, 'written', all, signal);
      return { ...joinedTree(origins), gaps, seal };
    },
  };
}
