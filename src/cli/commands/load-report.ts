import { writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf, SortieError, systemCode, usageError } from '../../errors.ts';
import { loadReport, reportCsv, reportHtml, reportText, withoutWorkloads, workloadsCsv } from '../../index.ts';
import { makeFolder } from '../../system/folders.ts';
import type { Session } from '../session.ts';

export const EXIT_BREACHED = 1;

export interface LoadReportFlags {
  csv?: boolean;
  workloads?: boolean;
  html?: string;
  failIf?: string[];
}

export async function loadReportCommand(
  { terminal, options }: Session,
  dirs: string[],
  flags: LoadReportFlags,
): Promise<number> {
  if (flags.csv && terminal.json) throw usageError('--csv and --json cannot both have stdout.', 'Give one of them.');
  const report = await loadReport(dirs, { failIf: flags.failIf, cwd: options.cwd });
  if (flags.html !== undefined) writePage(resolve(options.cwd ?? '', flags.html), reportHtml(report));
  const toCsv = flags.workloads ? workloadsCsv : flags.csv ? reportCsv : undefined;
  terminal.result(flags.workloads ? report : withoutWorkloads(report), () =>
    toCsv ? toCsv(report) : reportText(report, terminal.out),
  );
  const breaches = report.thresholds.filter(({ isBreached }) => isBreached);
  // CSV has no room for these, and JSON often goes to a file.
  if (toCsv || terminal.json) {
    for (const { dir, notes } of report.runs)
      for (const note of notes) terminal.say(`${dir}: ${note}`, terminal.err.yellow);
    for (const { threshold, reason } of breaches) terminal.say(`Breached ${threshold}: ${reason}.`, terminal.err.red);
  }
  if (flags.html !== undefined) terminal.say(`Wrote ${flags.html}.`);
  return breaches.length ? EXIT_BREACHED : 0;
}

function writePage(path: string, page: string): void {
  try {
    makeFolder(dirname(path));
    writeFileSync(path, page);
  } catch (error) {
    if (systemCode(error) === 'EISDIR')
      throw usageError(`${path} is a folder.`, 'Name a file, as in --html report.html.');
    throw new SortieError('storage', `Cannot write ${path}: ${messageOf(error)}.`, 'Name another file after --html.');
  }
}
