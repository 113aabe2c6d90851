import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Option } from 'commander';
import { messageOf, SortieError, usageError } from '../../errors.ts';
import { loadTimes, type Series, seriesHtml, type WorkloadTimes } from '../../index.ts';
import { writeAtomically } from '../../system/files.ts';
import { isFolder } from '../../system/local-paths.ts';
import { countOf } from '../../text/format.ts';
import { quote } from '../../text/shell-words.ts';
import type { FrontEnd } from '../front-end.ts';
import { EXIT_NO_FOLDER, readInput, scriptCommand, wholeNumber } from './flags.ts';
import { flawOf, INTERVAL_NAMES, secondsOf, timesCsv, titleOf } from './intervals.ts';

interface Flags {
  plot: 'general' | 'detailed';
  skipErrors: boolean;
  head?: number;
  tail?: number;
}

/** Intervals that most tests do not measure, and that get a chart only if this one did. */
const OPTIONAL = /Eviction|PVC|Backend/;

/** `plotter.py`. */
export const plot: FrontEnd = async (invocation) => {
  const { screen, options } = invocation;
  const command = scriptCommand('scale-test plot', 'Writes times.csv and a page of charts')
    .addOption(
      new Option('--plot <type>', 'the total, or each stage').choices(['general', 'detailed']).default('general'),
    )
    .option('--skip-errors', 'leave out workloads with impossible times', true)
    .option('--no-skip-errors', 'keep them')
    .option('--head <n>', 'only the first workloads', wholeNumber(0))
    .option('--tail <n>', 'only the last workloads', wholeNumber(0));
  const { flags, dir } = readInput<Flags>(command, invocation);
  const folder = resolve(options.cwd, dir);
  if (!isFolder(folder)) {
    screen.say(`There is no folder ${dir}. Name the submitter's with -o.`);
    return { exitCode: EXIT_NO_FOLDER };
  }
  if (!existsSync(join(folder, 'sampled.json')))
    throw usageError(`${dir} has no sampled.json.`, `First run: sortie compat scale-test sample -o ${quote(dir)}`);

  const all = await loadTimes(dir, options);
  const sampled = all.filter(({ times }) => times);
  if (sampled.length < all.length)
    screen.say(`sampled.json lacks ${countOf(all.length - sampled.length, 'workload')}.`);
  const sound = sampled.filter((workload) => {
    const flaw = flags.skipErrors && flawOf(workload);
    if (flaw) screen.say(`Left out ${workload.name} of ${workload.project}: ${flaw}.`);
    return !flaw;
  });
  const rows = sound.slice(0, flags.head || undefined).slice(-(flags.tail ?? 0));
  const isDetailed = flags.plot === 'detailed';
  const [csv, page] = [join(folder, 'times.csv'), join(folder, `${flags.plot}.html`)];
  save(csv, timesCsv(rows));
  save(
    page,
    seriesHtml(`Scale test of ${countOf(rows.length, 'workload')}`, seriesOf(rows, isDetailed), { isDetailed }),
  );
  screen.print(rows.length ? `${csv}\n${page}\n` : 'no data\n');
  return { exitCode: 0, value: { csv, page, workloads: rows.length, skipped: sampled.length - sound.length } };
};

function seriesOf(rows: WorkloadTimes[], isDetailed: boolean): Series[] {
  return INTERVAL_NAMES.filter((interval) => interval.startsWith('Total') !== isDetailed).flatMap((interval) => {
    const values = rows.map((row) => {
      const seconds = secondsOf(row, interval);
      return { submittedAt: row.submittedAt, ms: seconds && seconds * 1000 };
    });
    return OPTIONAL.test(interval) && values.every(({ ms }) => ms === undefined)
      ? []
      : { title: titleOf(interval), values };
  });
}

function save(path: string, text: string): void {
  try {
    writeAtomically(path, text);
  } catch (error) {
    throw new SortieError(
      'storage',
      `Cannot write ${path}: ${messageOf(error)}.`,
      'Check that its folder is writable.',
    );
  }
}
