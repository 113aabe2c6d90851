import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf, SortieError, systemCode, usageError } from '../../errors.ts';
import { unlessMissing } from '../../system/files.ts';
import { readEntries } from '../entries.ts';
import { hasJournal, hasRun, SAMPLED_FILE, SUBMITTED_FILE } from '../folder.ts';
import type { LoadReport, Recording, RunReport, RunSummary } from './model.ts';
import { readOwnFolder } from './read-journal.ts';
import { addSamples, scaleTestRecording } from './scale-test.ts';
import { summarize } from './summarize.ts';
import { parseThresholds } from './thresholds.ts';
import { judge } from './verdicts.ts';

export { reportCsv, workloadsCsv } from './csv.ts';
export type { LoadReport } from './model.ts';
export { reportHtml } from './page/page.ts';
export { type Series, seriesHtml } from './page/series-page.ts';
export { parseThresholds } from './thresholds.ts';

export interface LoadReportOptions {
  /** Thresholds such as `scheduled.p99>5s`. Of two runs, they apply to the second. */
  failIf?: string[];
  cwd?: string;
}

const WHICH_FOLDER = 'Name the folder that `sortie load run --out` or the Run:ai scale test made.';

/** Reads one or two result folders, of sortie or of the Run:ai scale test. It asks no cluster. */
export async function loadReport(dirs: string[], options: LoadReportOptions = {}): Promise<LoadReport> {
  if (dirs.length < 1 || dirs.length > 2)
    throw usageError(`A report takes one result folder, or two to compare, not ${dirs.length}.`, WHICH_FOLDER);
  const thresholds = parseThresholds(options.failIf ?? []);
  const runs: RunReport[] = [];
  for (const dir of dirs) runs.push(summarize(dir, await read(resolve(options.cwd ?? '', dir))));
  const judged = runs.at(-1) as RunReport;
  return { percentileMethod: 'nearest-rank', runs, thresholds: thresholds.map((each) => judge(each, judged)) };
}

/** The report without its row for each workload, which can be very many. */
export function withoutWorkloads(report: LoadReport): LoadReport<RunSummary> {
  return { ...report, runs: report.runs.map(({ workloads: _, ...summary }) => summary) };
}

async function read(dir: string): Promise<Recording> {
  try {
    const found = unlessMissing(() => statSync(dir));
    if (!found) throw usageError(`${dir} does not exist.`, WHICH_FOLDER);
    if (!found.isDirectory()) throw usageError(`${dir} is a file.`, `Name its folder, ${dirname(dir)}.`);
    if (hasRun(dir)) {
      const [recording, sampled] = [await readOwnFolder(dir), readEntries(dir, SAMPLED_FILE)];
      if (sampled) addSamples(recording, sampled);
      return recording;
    }
    // sortie writes a submitted.json too. Read alone, it would hide the failures and the stages.
    if (hasJournal(dir)) throw usageError(`${dir} has a journal, but no run.json.`, 'Copy the whole result folder.');
    const submitted = readEntries(dir, SUBMITTED_FILE);
    if (submitted) return scaleTestRecording(submitted, readEntries(dir, SAMPLED_FILE));
    throw usageError(`${dir} has neither a run.json nor a submitted.json.`, WHICH_FOLDER);
  } catch (error) {
    if (!systemCode(error)) throw error;
    throw new SortieError('storage', `Cannot read ${dir}: ${messageOf(error)}.`, 'Check that its files are readable.');
  }
}
