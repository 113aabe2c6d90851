import { resolve } from 'node:path';
import type { LoadDriver } from '../backends/load/driver.ts';
import { type Context, type Options, withContext } from '../engine/context.ts';
import { SortieError } from '../errors.ts';
import { countOf } from '../text/format.ts';
import { quote } from '../text/shell-words.ts';
import { askFirst, targetOf } from './confirm.ts';
import { Journal, readRun } from './folder.ts';
import type { LoadRun } from './format.ts';
import { holdingFolder } from './lock.ts';
import { driverOf } from './prepare.ts';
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
    const hint = `Workloads may be left. Remove them: sortie load clean ${quote(dir)}`;
    throw new SortieError(error.kind, error.message, hint, { cause: error });
  }
}
