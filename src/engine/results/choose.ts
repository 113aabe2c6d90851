import type { Backend, OutputFile, Outputs } from '../../backends/backend.ts';
import { noOutputs } from '../../backends/outputs/listing.ts';
import { joinedTree, type Origin, type Tree } from '../../backends/outputs/tree.ts';
import { usageError } from '../../errors.ts';
import { neverInherited } from '../../model/handoff.ts';
import { publicId } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { isSweep, tasksWhere } from '../../model/tasks.ts';
import { addingGlobs, globMatcher } from '../../text/globs.ts';
import type { Context } from '../context.ts';
import { isTaskLog, withArrayFolder } from './array-outputs.ts';

export interface Choice {
  /** With none, all outputs. */
  globs?: string[];
  /** All that the job wrote, outputs or not. */
  all?: boolean;
  /** Also fetch again each file whose copy here has changed. */
  repairs?: boolean;
  /** The smallest files come, up to this total. */
  mostBytes?: number;
  /** Of a sweep, only these tasks. By default, all that have started. */
  tasks?: number[];
  /** Of an array, not the folder that its tasks share. */
  onlyLogs?: boolean;
  /** For a run that its job has left: not these, of which a later run has a version; and perhaps not those that travelled. */
  earlier?: { except: Set<string>; skipsCheckpoint: boolean };
  /** Whether other runs of the job may have what the globs name. */
  hasOtherRuns?: boolean;
}

export async function openOutputs(
  { signal }: Context,
  backend: Backend,
  record: RunRecord,
  { tasks, onlyLogs }: Pick<Choice, 'tasks' | 'onlyLogs'> = {},
): Promise<Outputs> {
  if (!isSweep(record)) return backend.files.openOutputs(record, signal);
  const asked = tasks && new Set(tasks);
  // A purge can take the sign that a task has started, and leave its files.
  const started = tasksWhere(
    record,
    ({ startedAt, state }) => startedAt || (state === 'lost' && backend.supports.keepsFiles),
  );
  const chosen = started.filter((task) => !asked || asked.has(task));
  const outputs = chosen.length ? await backend.files.openTaskOutputs(record, chosen, signal) : noOutputs();
  return isArray(record.spec) && started.length && !onlyLogs
    ? withArrayFolder(backend, record, outputs, signal)
    : outputs;
}

/** The files of one listing, and those of another of the same job that are not among them. */
export function together(first: Tree, more: Tree): Tree {
  const origins = new Map<string, Origin>();
  for (const part of [more, first]) for (const file of part.files) origins.set(file.path, { part, file });
  return joinedTree(origins);
}

/** The files that a choice names, and why there may be more. */
export async function chooseFiles(
  context: Context,
  record: RunRecord,
  outputs: Outputs,
  { globs = [], all, earlier, hasOtherRuns }: Choice,
): Promise<Tree & { gaps: string[] }> {
  const written = all || addingGlobs(globs).length ? await outputs.written?.(context.signal) : undefined;
  const tree = written ? together(outputs, written) : outputs;
  const gaps = [...new Set([...(outputs.gaps ?? []), ...((all && written?.gaps) || [])])];
  if (!globs.length) {
    if (!earlier) noteIfNothingMatches(context, record, outputs, all);
    return { ...tree, gaps };
  }
  // In a sweep, a glob may start in the sweep's folder or in each task's.
  const isNamed = globMatcher(globs);
  const isOfTask = (path: string): boolean => isSweep(record) && (!isArray(record.spec) || isTaskLog(path));
  const files = tree.files.filter(
    ({ path }) => isNamed(path) || (isOfTask(path) && isNamed(path.slice(path.indexOf('/') + 1))),
  );
  if (files.length) return { ...tree, files, gaps: [] };
  // A file of a workdir or of the snapshot can be asked for too.
  const found = (!earlier && (await outputs.search?.(globs, context.signal))) || [];
  if (found.length || hasOtherRuns) return { ...outputs, files: found, gaps: [] };
  const some = tree.files.slice(0, 5).map(({ path }) => path);
  throw usageError(
    `No output of ${publicId(record)} matches ${globs.join(' ')}.`,
    some.length ? `Some that it has: ${some.join(', ')}` : 'It has no outputs.',
  );
}

/** Whether a file of a run that its job has left is to be passed over. */
export function isPassedOver({ spec }: RunRecord, { earlier }: Choice): (file: OutputFile) => boolean {
  if (!earlier) return () => false;
  const hasTravelled = globMatcher([...(spec.checkpoint ?? []), ...neverInherited(spec).map((glob) => `!${glob}`)]);
  return ({ path }) => earlier.except.has(path) || (earlier.skipsCheckpoint && hasTravelled(path));
}

function noteIfNothingMatches(context: Context, record: RunRecord, outputs: Outputs, all: boolean | undefined): void {
  const asked = addingGlobs(record.spec.outputs);
  const isOutput = ({ path }: OutputFile): boolean => !isSweep(record) || !isTaskLog(path);
  const isWhole = !isSweep(record) || isFinal(record.status.state);
  if (!asked.length || !isWhole || record.released || outputs.lost || outputs.files.some(isOutput)) return;
  const others = outputs.search && !all ? ` To fetch others: sortie pull ${publicId(record)} GLOB` : '';
  context.note(`No file of ${publicId(record)} matches ${asked.join(' ')}.${others}`);
}
