import { type Backend, FolderMissing, type Outputs } from '../../backends/backend.ts';
import { noOutputs } from '../../backends/outputs/listing.ts';
import { joinedTree, type Origin, taskLogPath, writtenOf } from '../../backends/outputs/tree.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isArray, taskIds } from '../../model/sweep.ts';

/** An array's results are its one folder as sbatch would have left it, with each task's log in `TASK/`. */
export async function withArrayFolder(
  backend: Backend,
  array: RunRecord,
  logs: Outputs,
  signal: AbortSignal | undefined,
): Promise<Outputs> {
  const folder = await backend.files.openOutputs(array, signal).catch((error) => {
    if (!(error instanceof FolderMissing) || !isFinal(array.status.state)) throw error;
    return noOutputs(error.message);
  });
  const place = placeAmong(taskIds(array.spec));
  const join = (shared: Outputs, own: Outputs): Map<string, Origin> =>
    new Map([
      ...shared.files.map((file): [string, Origin] => [place(file.path), { part: shared, file }]),
      ...own.files.map((file): [string, Origin] => [file.path, { part: own, file }]),
    ]);
  const origins = join(folder, logs);
  return {
    ...joinedTree(origins),
    gaps: [...(folder.gaps ?? []), ...(logs.gaps ?? [])],
    nowMs: folder.nowMs,
    lost: folder.lost ?? logs.lost,
    lostTasks: folder.lost ? undefined : logs.lostTasks,
    async search(globs, signal) {
      const found = join({ ...folder, files: (await folder.search?.(globs, signal)) ?? [] }, noOutputs());
      for (const [path, origin] of found) origins.set(path, origin);
      return joinedTree(found).files;
    },
    async written(signal) {
      const both = [await writtenOf(folder, signal), await writtenOf(logs, signal)] as const;
      return {
        ...joinedTree(join(...both)),
        gaps: both.flatMap(({ gaps }) => gaps),
        seal: both.flatMap(({ seal }) => (seal ? `(\n${seal}\n)` : [])).join(' && ') || undefined,
      };
    },
  };
}

/** A file gets a number if its name is that of a task's folder, or of something that sortie puts there. */
function placeAmong(tasks: readonly number[]): (path: string) => string {
  const names = new Set(tasks.map(String));
  return (path) =>
    path.replace(/^(\d+)(?:(?=(?:\.2)*$)|\/sortie(?:\.log|-outside)(?=(?:\.2)*(?:\/|$)))/, (start, task) =>
      names.has(task) ? `${start}.2` : start,
    );
}

export function isTaskLog(path: string): boolean {
  return path === taskLogPath(Number.parseInt(path, 10));
}

/** The tasks that these files of a sweep's results are of. What lies in an array's folder is of them all. */
export function tasksOfFiles({ spec }: RunRecord, files: { path: string }[]): readonly number[] {
  if (isArray(spec) && !files.every(({ path }) => isTaskLog(path))) return taskIds(spec);
  return files.map(({ path }) => Number.parseInt(path, 10));
}
