import { join } from 'node:path';
import type { Backend, OutputFile, Outputs } from '../../backends/backend.ts';
import { noOutputs } from '../../backends/outputs/listing.ts';
import { taskLogPath } from '../../backends/outputs/tree.ts';
import { usageError } from '../../job/errors.ts';
import { countOf, formatBytes } from '../../job/format.ts';
import { globMatcher } from '../../job/globs.ts';
import { publicId } from '../../job/race.ts';
import { parseRanges } from '../../job/ranges.ts';
import type { JobRecord } from '../../job/record.ts';
import { addingGlobs } from '../../job/spec.ts';
import { isFinal } from '../../job/status.ts';
import { taskCount } from '../../job/sweep.ts';
import { isSweep, sweepIdOf, tasksWhere, withTasks } from '../../job/tasks.ts';
import { withLock } from '../../system/lock.ts';
import { backoff, sleep } from '../../system/time.ts';
import type { Context } from '../context.ts';
import { mayStillLag } from '../follow.ts';
import { download } from './download.ts';
import { chosenDirOf, makeOutputDir, outputDirOf } from './output-dir.ts';
import { OutputFolder } from './output-folder.ts';

const SHOWN_FAILURES = 10;

export interface Collected {
  /** The files that came home this time, and their size. */
  files: string[];
  bytes: number;
  /** How many were home before. */
  alreadyHome: number;
  /** Those that are only on the cluster. */
  left: { path: string; bytes: number; why: string }[];
}

export interface Choice {
  /** With none, all outputs. */
  globs?: string[];
  /** The smallest files come, up to this total. */
  mostBytes?: number;
  /** Of a sweep, only these tasks. By default, all that have started. */
  tasks?: number[];
}

/** Brings a job's outputs home, smallest first, without those that are there already. */
export async function collectOutputs(
  context: Context,
  backend: Backend,
  record: JobRecord,
  choice: Choice,
): Promise<Collected> {
  const { task, submittedAt } = record;
  const sweep =
    task === undefined ? undefined : context.ledger.related(record, { id: sweepIdOf(record.id), submittedAt });
  if (task === undefined || !sweep) {
    const lock = join(context.places.home, 'locks', `pull-${record.id}`);
    return withLock(lock, () => collect(context, backend, record, choice), context.signal);
  }
  // As a part of its sweep, so that one journal knows what is home, and what the user has edited.
  const { files, left, ...rest } = await collectOutputs(context, backend, sweep, { ...choice, tasks: [task] });
  const own = (path: string): string => path.slice(`${task}/`.length);
  return {
    ...rest,
    files: files.filter((path) => path !== taskLogPath(task)).map(own),
    left: left.map((file) => ({ ...file, path: own(file.path) })),
  };
}

export async function openOutputs(
  { signal }: Context,
  backend: Backend,
  record: JobRecord,
  tasks?: number[],
): Promise<Outputs> {
  if (!isSweep(record)) return backend.openOutputs(record, signal);
  const asked = tasks && new Set(tasks);
  const started = tasksWhere(record, ({ startedAt }, task) => startedAt && (!asked || asked.has(task)));
  return started.length ? backend.openTaskOutputs(record, started, signal) : noOutputs();
}

/** A sweep's tree has its tasks' logs too. */
export function hasOutputs(record: JobRecord, { files }: Outputs): boolean {
  return files.some(({ path }) => !isSweep(record) || path !== taskLogPath(Number.parseInt(path, 10)));
}

async function collect(context: Context, backend: Backend, record: JobRecord, choice: Choice): Promise<Collected> {
  const { globs = [], mostBytes = Number.POSITIVE_INFINITY } = choice;
  makeOutputDir(record);
  if (record.spec.outputDir && !chosenDirOf(record) && !record.collectedTasks)
    context.note(`${record.spec.outputDir} has another job's results, so these go to ${outputDirOf(record)}.`);
  const outputs = await openOutputs(context, backend, record, choice.tasks);
  if (outputs.lost) context.note(outputs.lost);
  const folder = new OutputFolder(context.places.home, record);
  // In a sweep, a glob may start in the sweep's folder or in each task's.
  const isNamed = globMatcher(globs);
  const matches = (path: string): boolean =>
    isNamed(path) || (isSweep(record) && isNamed(path.slice(path.indexOf('/') + 1)));
  const listed = outputs.files.filter(({ path }) => matches(path));
  // What `--outputs` failed to name can still be asked for.
  const mayBeUnlisted = !listed.length && globs.length && (record.spec.sync === 'none' || record.spec.outputs.length);
  const named = ((mayBeUnlisted && (await outputs.search?.(globs, context.signal))) || listed).sort(
    (a, b) => a.bytes - b.bytes,
  );
  if (globs.length && !named.length) {
    const some = outputs.files.slice(0, 5).map(({ path }) => path);
    throw usageError(
      `No output of ${publicId(record)} matches ${globs.join(' ')}.`,
      some.length ? `Some that it has: ${some.join(', ')}` : 'It has no outputs.',
    );
  }

  const asked = addingGlobs(record.spec.outputs);
  const isWhole = !isSweep(record) || isFinal(record.status.state);
  if (asked.length && !hasOutputs(record, outputs) && !globs.length && isWhole)
    context.note(
      `No file of ${publicId(record)} matches ${asked.join(' ')}.${outputs.search ? ` To fetch others: sortie pull ${publicId(record)} GLOB` : ''}`,
    );

  const failed = folder.misfits(named);
  folder.renameClashes(named);
  let total = 0;
  const beyond = named.findIndex(({ bytes }) => {
    total += bytes;
    return total > mostBytes;
  });
  const missing = (files: OutputFile[]): OutputFile[] => files.filter((file) => !failed.has(file) && !folder.has(file));
  const wanted = missing(beyond < 0 ? named : named.slice(0, beyond));
  const tooLarge = missing(beyond < 0 ? [] : named.slice(beyond));
  const alreadyHome = named.length - failed.size - wanted.length - tooLarge.length;

  for (let pending = wanted, tries = 0; pending.length; tries++) {
    if (tries === 1)
      context.note(`${pending[0]?.path} is not whole on ${record.cluster.name}'s disk yet. Waiting for it.`);
    if (tries) await sleep(backoff(tries, 200, 5000), context.signal);
    const failures = await download(outputs, pending, folder, context.watcher);
    const patient = mayStillLag(backend, record);
    for (const [file, { why, lagging }] of failures) if (!(lagging && patient)) failed.set(file, why);
    pending = [...failures.keys()].filter((file) => !failed.has(file));
  }
  folder.tidy();

  noteWhatIsLeft(context, record, failed, tooLarge);
  if (isSweep(record) && !globs.length) {
    const incomplete = new Set([...failed.keys(), ...tooLarge].map(({ path }) => Number.parseInt(path, 10)));
    const asked = choice.tasks && new Set(choice.tasks);
    const home = tasksWhere(
      record,
      ({ state }, task) => isFinal(state) && !incomplete.has(task) && (!asked || asked.has(task)),
    );
    await context.ledger.update(record, (current) => {
      const collectedTasks = withTasks(current.collectedTasks, home);
      return { collectedTasks, collected: parseRanges(collectedTasks).length === taskCount(record.spec) };
    });
  } else if (!globs.length && !failed.size && !tooLarge.length && isFinal(record.status.state)) {
    await context.ledger.update(record, () => ({ collected: true }));
  }
  const fetched = wanted.filter((file) => !failed.has(file) && !folder.outwardLinks.has(file));
  noteWhatDiffers(context, folder, fetched);
  const left = [...failed, ...tooLarge.map((file) => [file, 'it is past max_pull'] as const)];
  return {
    files: fetched.map(({ path }) => folder.placeOf(path)),
    bytes: sizeOf(fetched),
    alreadyHome,
    left: left.map(([{ path, bytes }, why]) => ({ path, bytes, why })),
  };
}

function noteWhatDiffers(context: Context, folder: OutputFolder, fetched: OutputFile[]): void {
  const renamed = fetched.filter(({ path }) => folder.placeOf(path) !== path);
  const notes = [
    ...fetched
      .filter(({ changedSince }) => changedSince)
      .map(({ path }) => `${path} has been changed in the workdir since the job ended. This is its present content.`),
    ...[...folder.setAside].map(([path, aside]) => `You had changed ${path}. Your version is now ${aside}.`),
    ...renamed.map(({ path }) => `The job's ${path} is here as ${folder.placeOf(path)}: its own name is taken.`),
    ...[...folder.outwardLinks].map(
      ([{ path }, target]) => `${path} is left out: it is a link out of the folder, to ${target}`,
    ),
  ];
  for (const note of notes.slice(0, SHOWN_FAILURES)) context.note(note);
  if (notes.length > SHOWN_FAILURES) context.note(`Likewise ${countOf(notes.length - SHOWN_FAILURES, 'other file')}.`);
}

function noteWhatIsLeft(
  context: Context,
  { id, entrant, cluster }: JobRecord,
  failed: Map<OutputFile, string>,
  tooLarge: OutputFile[],
): void {
  for (const [{ path }, why] of [...failed].slice(0, SHOWN_FAILURES))
    context.note(`${path} stays on ${cluster.name}: ${why}.`);
  if (failed.size > SHOWN_FAILURES) context.note(`So do ${countOf(failed.size - SHOWN_FAILURES, 'other file')}.`);
  if (tooLarge.length) {
    const what = `${countOf(tooLarge.length, 'large file')} (${formatBytes(sizeOf(tooLarge))})`;
    context.note(`Left on ${cluster.name}, past max_pull: ${what}. To fetch: sortie pull ${publicId({ id, entrant })}`);
  }
}

function sizeOf(files: OutputFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}
