import { type Backend, FolderMissing, type OutputFile, type Outputs } from '../../backends/backend.ts';
import { noOutputs } from '../../backends/outputs/listing.ts';
import { type Tree, taskLogPath } from '../../backends/outputs/tree.ts';
import { isSetback } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { isSweep, sweepIdOf, tasksWhere } from '../../model/tasks.ts';
import { backoff } from '../../system/time.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { parseRanges } from '../../text/ranges.ts';
import { whoRemoved } from '../adopt/end-notes.ts';
import type { Context } from '../context.ts';
import { tasksOfFiles } from './array-outputs.ts';
import { type Choice, chooseFiles, isPassedOver, openOutputs } from './choose.ts';
import { download } from './download.ts';
import { lagWindow } from './lag.ts';
import { publishLog } from './log-copy.ts';
import { lossesOf, sizeOf } from './losses.ts';
import { chosenDirOf, makeOutputDir, outputDirOf } from './output-dir.ts';
import { journalIdOf, OutputFolder } from './output-folder.ts';
import { checkCopies } from './verify.ts';

const SHOWN_FAILURES = 10;

export interface Collected {
  /** The files that were downloaded this time, and their size. */
  files: string[];
  bytes: number;
  /** How many were downloaded before. */
  alreadyHome: number;
  /** Those that are only on the cluster. A part of the folder that could not be listed is there as `.`. */
  left: { path: string; bytes: number; why: string }[];
  /** What went from the cluster before it was downloaded. */
  lost?: string;
}

/** Downloads a job's outputs, smallest first, without those that are there already, and notes how that went. */
export async function collectOutputs(
  context: Context,
  backend: Backend,
  record: RunRecord,
  choice: Choice,
): Promise<Collected> {
  const { task, submittedAt } = record;
  const sweep =
    task === undefined ? undefined : context.ledger.related(record, { id: sweepIdOf(record.id), submittedAt });
  if (task === undefined || sweep?.kind !== 'sweep')
    return context
      .lock('pull', journalIdOf(record))
      .hold(() => collect(context, backend, record, choice), context.signal);
  // As a part of its sweep, so that one journal knows what is downloaded, and what the user has edited.
  const { files, left, ...rest } = await collectOutputs(context, backend, sweep, { ...choice, tasks: [task] });
  const own = (path: string): string => (isArray(record.spec) ? path : path.replace(`${task}/`, ''));
  return {
    ...rest,
    files: files.filter((path) => path !== taskLogPath(task)).map(own),
    left: left.map((file) => ({ ...file, path: own(file.path) })),
    lost: context.ledger.reread(record).lostResults,
  };
}

async function collect(context: Context, backend: Backend, known: RunRecord, choice: Choice): Promise<Collected> {
  // Another process may have fetched the results meanwhile, and let the cluster drop them.
  const record = { ...known, released: context.ledger.reread(known).released };
  const isOver = isFinal(record.status.state);
  const outputs = await openOutputs(context, backend, record, choice).catch((error) => {
    if (isSetback(error) && !record.collected && context.ledger.reread(record).collected) return noOutputs();
    if (!(error instanceof FolderMissing) || !isOver || record.collected) throw error;
    return noOutputs(record.status.startedAt && error.message);
  });
  const folder = new OutputFolder(context.places.home, record);
  const collected = await fetchOutputs(context, backend, record, outputs, choice, folder);
  if (choice.globs?.length || !(isOver || isSweep(record))) return collected;
  // Before the record says that all is downloaded.
  await publishLog(record);

  const hasGaps = collected.left.some(({ path }) => path === '.');
  const incomplete = new Set(tasksOfFiles(record, collected.left));
  const asked = choice.tasks && new Set(choice.tasks);
  const why = outputs.lost && ((await whoRemoved(context, record)) ?? outputs.lost);
  const losses = lossesOf(context.ledger.reread(record), { ...outputs, lost: why }, folder.vanished(), choice.tasks);
  const lost = new Set(parseRanges(losses.lostTasks));
  const isWhole = (task: number): boolean =>
    !hasGaps && !incomplete.has(task) && !lost.has(task) && (!asked || asked.has(task));
  const tasks = isSweep(record) ? tasksWhere(record, ({ state }, task) => isFinal(state) && isWhole(task)) : [];
  const { lostResults } = await context.ledger.apply(record, {
    type: 'outputs-downloaded',
    losses,
    tasks,
    isWhole: !collected.left.length,
  });
  return { ...collected, ...(lostResults && { lost: lostResults }) };
}

/** As `collectOutputs`, with no lock and no word to the ledger. */
export async function fetchOutputs(
  context: Context,
  backend: Backend,
  record: RunRecord,
  outputs: Outputs,
  choice: Choice,
  folder: OutputFolder,
): Promise<Collected> {
  const { mostBytes = Number.POSITIVE_INFINITY } = choice;
  makeOutputDir(record);
  if (record.spec.outputDir && !chosenDirOf(record) && !record.collectedTasks)
    context.note(`${record.spec.outputDir} has another job's results, so these go to ${outputDirOf(record)}.`);
  const tree = await chooseFiles(context, record, outputs, choice);
  const isSkipped = isPassedOver(record, choice);
  const named = tree.files
    .filter((file) => !folder.isSuperseded(file) && !isSkipped(file))
    .sort((a, b) => a.bytes - b.bytes);
  const failed = folder.misfits(named);
  folder.renameClashes(named);
  let total = 0;
  const beyond = named.findIndex(({ bytes, isMissing }) => {
    total += isMissing ? 0 : bytes;
    return total > mostBytes;
  });
  const isDownloaded = (file: OutputFile): boolean => folder.has(file.shrunkTo ?? file);
  const isOnCluster = (file: OutputFile): boolean => !file.isMissing && !failed.has(file);
  const downloaded = named.filter((file) => isOnCluster(file) && isDownloaded(file));
  const checked = choice.repairs
    ? await checkCopies({ ...tree, files: downloaded }, folder, context.signal)
    : undefined;
  const spoiled = new Set([...(checked?.changed ?? []), ...(checked?.away ?? [])].map(({ path }) => path));
  const lacking = named.filter((file) => !failed.has(file) && (!isDownloaded(file) || spoiled.has(file.path)));
  const past = new Set(beyond < 0 ? [] : named.slice(beyond).filter(isOnCluster));
  const wanted = lacking.filter((file) => !past.has(file));
  const tooLarge = lacking.filter((file) => past.has(file));
  const alreadyHome = named.length - failed.size - lacking.length;

  const mayStillLag = lagWindow(backend, record, outputs.nowMs);
  const came = await fetchPatiently(context, record, tree, wanted, folder, failed, mayStillLag);
  folder.tidy();

  // Files come and go under a job that runs.
  const gaps = isFinal(record.status.state) || choice.tasks ? tree.gaps : [];
  noteWhatIsLeft(context, record, failed, tooLarge, gaps);
  const fetched = came.filter((file) => !folder.outwardLinks.has(file));
  noteWhatDiffers(context, record, folder, fetched);
  if (choice.all && !backend.supports.keepsFiles) noteExtras(context, record, outputs, fetched);
  const left = [...failed, ...tooLarge.map((file) => [file, 'it is past max_pull'] as const)];
  return {
    files: fetched.map(({ path }) => folder.placeOf(path)),
    bytes: sizeOf(fetched),
    alreadyHome,
    left: [
      ...left.map(([{ path, bytes }, why]) => ({ path, bytes, why })),
      ...gaps.map((why) => ({ path: '.', bytes: 0, why })),
    ],
  };
}

/** Gives the files that came. Those that did not are added to `failed`, or noted in the journal as gone. */
async function fetchPatiently(
  context: Context,
  { cluster }: RunRecord,
  tree: Tree,
  wanted: OutputFile[],
  folder: OutputFolder,
  failed: Map<OutputFile, string>,
  mayStillLag: () => boolean,
): Promise<OutputFile[]> {
  let came: OutputFile[] = [];
  for (let pending = wanted, tries = 0; pending.length; tries++) {
    if (tries === 1) context.note(`${pending[0]?.path} is not whole on ${cluster.name}'s disk yet. Waiting for it.`);
    if (tries) await context.clock.sleep(backoff(tries, 200, 5000), context.signal);
    const isLastTry = !mayStillLag();
    if (isLastTry) pending = pending.map((file) => file.shrunkTo ?? file);
    const failures = await download(tree, pending, folder, context.watcher);
    came = came.concat(pending.filter((file) => !failures.has(file)));
    pending = [];
    for (const [file, { why, kind }] of failures) {
      // A job that runs may remove its own files.
      if (kind === 'missing' && file.mayChange) continue;
      if (kind !== 'other' && !isLastTry) pending.push(file);
      else if (kind === 'missing') folder.noteVanished(file);
      else failed.set(file, why);
    }
  }
  await folder.save();
  return came;
}

function noteExtras(context: Context, { cluster }: RunRecord, outputs: Outputs, fetched: OutputFile[]): void {
  const named = new Set(outputs.files.map(({ path }) => path));
  const extras = fetched.filter(({ path }) => !named.has(path));
  if (!extras.length) return;
  const what = `${countOf(extras.length, 'file')} (${formatBytes(sizeOf(extras))})`;
  context.note(`${cluster.name} keeps no files, so all that the job wrote was downloaded: ${what} beside its outputs.`);
}

function noteWhatDiffers(context: Context, { spec }: RunRecord, folder: OutputFolder, fetched: OutputFile[]): void {
  const renamed = fetched.filter(({ path }) => folder.placeOf(path) !== path);
  const where = spec.sync === 'none' ? 'the workdir' : "the job's folder";
  const notes = [
    ...fetched
      .filter(({ changedSince }) => changedSince)
      .map(({ path }) => `${path} has been changed in ${where} since the job ended. This is its present content.`),
    ...[...folder.setAside].map(([path, aside]) => `A different ${path} was here. Your version is now ${aside}.`),
    ...[...folder.growing].map((path) => `${path} is still being written. This is what it held so far.`),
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
  { id, entrant, cluster }: RunRecord,
  failed: Map<OutputFile, string>,
  tooLarge: OutputFile[],
  gaps: string[],
): void {
  for (const [{ path }, why] of [...failed].slice(0, SHOWN_FAILURES))
    context.note(`${path} stays on ${cluster.name}: ${why}.`);
  if (failed.size > SHOWN_FAILURES) context.note(`So do ${countOf(failed.size - SHOWN_FAILURES, 'other file')}.`);
  if (tooLarge.length) {
    const what = `${countOf(tooLarge.length, 'large file')} (${formatBytes(sizeOf(tooLarge))})`;
    context.note(`Left on ${cluster.name}, past max_pull: ${what}. To fetch: sortie pull ${publicId({ id, entrant })}`);
  }
  if (gaps.length) context.note(`The listing on ${cluster.name} is incomplete, so more may be there: ${gaps[0]}`);
}
