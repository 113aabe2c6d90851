import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Context, type Options, withContext } from '../engine/context.ts';
import { usageError } from '../errors.ts';
import { writeAtomically } from '../system/files.ts';
import { makeFolder } from '../system/folders.ts';
import { countOf } from '../text/format.ts';
import { quote } from '../text/shell-words.ts';
import { askFirst, summaryOf } from './confirm.ts';
import { hasRun, JOURNAL_FILE, RUN_FILE, readRun, SUBMITTED_FILE, setAside } from './folder.ts';
import type { LoadRun } from './format.ts';
import { type LoadProgress, type LoadResult, LoadTest } from './load-test.ts';
import { holdingFolder } from './lock.ts';
import { driverOf, prepareRun } from './prepare.ts';
import { countOfRequest, goalOf, type LoadRequest } from './request.ts';
import { Tally } from './tally.ts';

export interface LoadOptions extends Options {
  /** Called several times a second. */
  onCounts?: (progress: LoadProgress) => void;
}

/** Runs a load test. It asks `confirm` first. If the signal fires, it still removes what it would have removed at the end. */
export function loadRun(request: LoadRequest, options: LoadOptions = {}): Promise<LoadResult> {
  return withContext(options, async (context) => {
    if (!request.out) throw usageError('A load test needs a folder for its results.', 'Add --out DIR.');
    const dir = resolve(context.places.cwd, request.out);
    goalOf(request);
    return holdingFolder(context, dir, async () => {
      const run = request.resume ? earlierRun(dir, request) : await newRun(context, request, dir);
      const tally = request.resume ? await Tally.read(dir, run) : new Tally(run);
      if (tally.isCleaned)
        throw usageError(
          `The workloads of ${dir} have been removed, so it cannot be resumed.`,
          'Start a run with another --out.',
        );
      if (request.resume)
        context.note(`The workload and the arrivals are those of ${RUN_FILE}, whatever the options say.`);
      const driver = await driverOf(context, run);
      try {
        if (!request.resume) await driver.objections(context.signal);
        await askFirst(
          context,
          summaryOf(run, run.count - tally.accepted.size, Boolean(request.keep || request.submitOnly)),
        );
        makeFolder(dir);
        if (!request.resume) begin(context, dir, run);
        return await new LoadTest(context, dir, run, tally, driver, request).perform(options.onCounts);
      } finally {
        driver.close?.();
      }
    });
  });
}

function begin(context: Context, dir: string, run: LoadRun): void {
  const earlier = setAside(dir);
  if (earlier) context.note(`The files of the earlier test are now in ${earlier}.`);
  if (earlier && hasRun(earlier))
    context.note(`To remove any workloads that it left: sortie load clean ${quote(earlier)}`);
  writeAtomically(join(dir, RUN_FILE), `${JSON.stringify(run, null, 2)}\n`, { durable: true });
}

function newRun(context: Context, request: LoadRequest, dir: string): Promise<LoadRun> {
  if (statSync(dir, { throwIfNoEntry: false })?.isDirectory() === false)
    throw usageError(`${dir} is a file.`, 'Name a folder with --out.');
  if (request.setAside) return prepareRun(context, request, dir);
  if (hasRun(dir))
    throw usageError(
      `${dir} holds a load test already.`,
      'Name another --out, add --set-aside, or complete that one with --resume.',
    );
  if ([SUBMITTED_FILE, JOURNAL_FILE].some((file) => existsSync(join(dir, file))))
    throw usageError(`${dir} holds the results of another test.`, 'Name another --out, or add --set-aside.');
  return prepareRun(context, request, dir);
}

function earlierRun(dir: string, request: LoadRequest): LoadRun {
  const run = readRun(dir);
  const { name } = run.job.cluster;
  const isOther =
    (request.count !== undefined && countOfRequest(request) !== run.count) ||
    (request.on && String(request.on).split('/')[0] !== name);
  if (isOther)
    throw usageError(
      `${dir} is a run of ${countOf(run.count, 'workload')} on ${name}.`,
      '--resume keeps its settings. Leave out --count and --on.',
    );
  return run;
}
