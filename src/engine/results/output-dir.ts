import { accessSync, constants, existsSync, lstatSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LOG_NAME } from '../../backends/outputs/tree.ts';
import { systemCode, usageError } from '../../errors.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { publicId } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import { RESULTS_MARK } from '../../model/results-mark.ts';
import { isFinal } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { listIfAny, readTextIfAny, unlessFailing, unlessMissing } from '../../system/files.ts';
import { makeFolder } from '../../system/folders.ts';

export const RUNS_FOLDER = 'sortie-runs';

/** Where a job's results go. A task's are in a folder of its sweep's. */
export function outputDirOf(record: JobRecord): string {
  const [id = '', ...task] = publicId(record).split('.');
  return join(chosenDirOf(record) ?? join(record.project, RUNS_FOLDER, id), ...task);
}

/** The name of the log's copy, which grows with the job. It is hidden where the finished log gets a name of its own. */
export function logNameOf({ spec }: JobRecord): string {
  return spec.autoPull ? `.${LOG_NAME}` : LOG_NAME;
}

export function logPathOf(record: JobRecord): string {
  return join(outputDirOf(record), logNameOf(record));
}

/** Where the files go that a job wrote. Of an array's task, only the log has a folder of its own. */
export function filesDirOf(record: JobRecord): string {
  const dir = outputDirOf(record);
  return isArray(record.spec) && record.task !== undefined ? dirname(dir) : dir;
}

/** The job's `output_dir`, unless another job's results got there first: two jobs never share a folder. */
export function chosenDirOf(record: JobRecord): string | undefined {
  const { outputDir } = record.spec;
  if (!outputDir) return undefined;
  const id = sweepIdOf(publicId(record));
  const owner = readMark(outputDir);
  if (owner) return owner === id ? outputDir : undefined;
  const hasGivenWay = existsSync(join(record.project, RUNS_FOLDER, id));
  return hasGivenWay || existsSync(join(outputDir, LOG_NAME)) ? undefined : outputDir;
}

/** Makes the job's `output_dir`, marked as its own; or `sortie-runs/ID`, in a `sortie-runs` that git ignores. */
export function makeOutputDir(record: JobRecord): string {
  const chosen = chosenDirOf(record);
  if (chosen) claim(chosen, sweepIdOf(publicId(record)));
  const dir = outputDirOf(record);
  makeFolder(dir);
  const ignoreFile = join(record.project, RUNS_FOLDER, '.gitignore');
  if (!chosenDirOf(record) && !existsSync(ignoreFile)) writeFileSync(ignoreFile, '*\n');
  return dir;
}

/** Refuses an `output_dir` that a new job could not have to itself. */
export function requireFreeOutputDir(ledger: Ledger, dir: string): void {
  const obstacle = obstacleTo(dir);
  if (obstacle)
    throw usageError(`The results cannot go to ${dir}: ${obstacle}.`, 'Name another folder.', 'output-dir-unusable');
  if (listIfAny(dir).length)
    throw usageError(
      `The results cannot go to ${dir}: it is not empty.`,
      'Move it away, or name another folder.',
      'output-dir-taken',
    );
  const rival = [...ledger.open(), ...ledger.tended()].find(
    ({ spec, status }) => spec.outputDir === dir && !isFinal(status.state),
  );
  if (rival)
    throw usageError(
      `The results cannot go to ${dir}: those of ${publicId(rival)} will.`,
      'Name another folder.',
      'output-dir-taken',
    );
}

/** Asked before the job runs, since a pod's outputs may not outlast a failed pull. */
function obstacleTo(dir: string): string | undefined {
  try {
    if (!unlessMissing(() => lstatSync(dir))) return obstacleTo(dirname(dir));
    const target = unlessMissing(() => statSync(dir));
    if (!target?.isDirectory()) return `${dir} is ${target ? 'not a folder' : 'a link to nothing'}`;
    accessSync(dir, constants.W_OK | constants.X_OK);
    return undefined;
  } catch (error) {
    if (!systemCode(error)) throw error;
    return `${dir} cannot be written (${systemCode(error)})`;
  }
}

function claim(dir: string, id: string): void {
  makeFolder(dir);
  try {
    writeFileSync(join(dir, RESULTS_MARK), `${id}\n`, { flag: 'wx' });
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
    // A full disk or a crash can leave the mark empty.
    if (!readMark(dir)) writeFileSync(join(dir, RESULTS_MARK), `${id}\n`);
  }
}

/** A folder that cannot be read must not keep `ls` from showing its job. */
function readMark(dir: string): string | undefined {
  return unlessFailing(() => readTextIfAny(join(dir, RESULTS_MARK))?.trim());
}
