import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { LoadDriver } from '../backends/load/driver.ts';
import { realPathIfAny } from '../config/index.ts';
import { type Context, type Options, withContext } from '../engine/context.ts';
import { SortieError, usageError } from '../job/errors.ts';
import { countOf } from '../job/format.ts';
import { shortHash } from '../job/id.ts';
import { quote } from '../job/shell-words.ts';
import { tryLock } from '../system/lock.ts';
import { Journal, readRun } from './folder.ts';
import type { LoadRun } from './format.ts';
import { driverOf, targetOf } from './prepare.ts';
import { Tally } from './tally.ts';

/** Removes exactly this run's workloads, and waits until they are gone. It asks `confirm` first. */
export function loadClean(folder: string, options: Options = {}): Promise<{ id: string; removed: number }> {
  return withContext(options, (context) => {
    const dir = resolve(context.places.cwd, folder);
    return holdingFolder(context, dir, async () => {
      const run = readRun(dir);
      const tally = await Tally.read(dir, run);
      await askFirst(
        context,
        `Removing what is left of ${countOf(tally.sentAt.size, 'workload')}, ${run.stem ?? `${run.id}-`}N, from ${targetOf(run)}`,
      );
      return { id: run.id, removed: await removeWorkloads(context, dir, run, tally, await driverOf(context, run)) };
    });
  });
}

export async function removeWorkloads(
  context: Context,
  dir: string,
  run: LoadRun,
  tally: Tally,
  driver: LoadDriver,
): Promise<number> {
  const sent = [...tally.sentAt.keys()];
  try {
    // A request whose answer never came may still be on its way.
    const unsure = sent.filter((index) => !tally.accepted.has(index));
    if (unsure.length && !tally.isCleaned) await driver.lookUp(unsure, context.signal);
    context.note(`Removing the workloads from ${run.job.cluster.name}.`);
    const removed = sent.length ? await driver.clean(sent, context.signal) : 0;
    const journal = new Journal(dir);
    journal.add({ event: 'cleaned', at: Date.now() });
    journal.close();
    return removed;
  } catch (error) {
    if (!(error instanceof SortieError)) throw error;
    throw new SortieError(
      error.kind,
      error.message,
      `Workloads may be left. Remove them: sortie load clean ${quote(dir)}`,
      {
        cause: error,
      },
    );
  }
}

export async function askFirst({ options: { confirm } }: Context, summary: string): Promise<void> {
  if (!confirm)
    throw usageError(
      `This needs confirming, and there is nobody to ask.\n${summary}`,
      'Pass -y, or in the library the option `confirm`.',
    );
  if (!(await confirm(summary))) throw usageError('It was not confirmed, so nothing was done.');
}

/** Two processes in one run would each send what the other has. */
export async function holdingFolder<T>({ places }: Context, dir: string, work: () => Promise<T>): Promise<T> {
  const lock = tryLock(join(places.home, 'locks', `load-${shortHash(withoutLinks(dir))}`));
  if (!lock) throw usageError(`Another sortie is at work in ${dir}.`, 'Wait for it, or stop it with Ctrl-C.');
  try {
    return await work();
  } finally {
    lock.release();
  }
}

/** The same before the folder is made and after. */
function withoutLinks(path: string): string {
  return existsSync(path) ? realPathIfAny(path) : join(withoutLinks(dirname(path)), basename(path));
}
