import { mostAttempts } from '../../model/attempts.ts';
import type { Run } from '../../model/run.ts';
import claim from '../../runner/claim.sh?raw';
import { compact, sectionNamed } from '../../transport/shell.ts';
import type { Attempts, Legs } from '../gates.ts';
import claimLeg from './claim-leg.sh?raw';
import { parseReports, type Report, reportScript } from './reports.ts';
import { askRoot, type Root, rootScript } from './root.ts';

/** A leg's claim is a file in the folder of the run that has the job. */
export function folderLegs(rootOf: (job: Run, signal: AbortSignal | undefined) => Promise<Root>): Legs {
  return {
    look: async (job, signal) => attemptsOf(job, await readReport(await rootOf(job, signal), job, signal)),
    async claim(job, after, candidate, signal) {
      const root = await rootOf(job, signal);
      const script = `${rootScript(root, job, { id: job.id, after, candidate })}need_root\n${compact(claim)}${compact(claimLeg)}`;
      return String(sectionNamed(await askRoot(root, script, signal), 'owner')?.words[0]);
    },
  };
}

export async function readReport(root: Root, job: Run, signal?: AbortSignal): Promise<Report> {
  const script = `${rootScript(root, job, {})}need_root\n${reportScript(root, [job])}`;
  return parseReports(await askRoot(root, script, signal)).get(job.id) as Report;
}

function attemptsOf({ spec }: Run, report: Report): Attempts {
  const { keptAfter = 0, hasMoved = false, failures = [] } = report;
  const started = report.started?.attempt ?? 0;
  const exit = report.exit?.attempt === started ? report.exit : undefined;
  // Kueue may evict a Job whose command has just ended, and its next pod only repeats that end.
  const isRetried = failures.at(-1) === started && failures.length <= (spec.retries ?? 0);
  const hasEnded = exit && (exit.cause === 'setup' || (exit.cause === 'exit' && !isRetried));
  const isLast = report.isCancelled || report.isConcluded || report.isGivenUp || started >= (mostAttempts(spec) ?? 0);
  return { started, keptAfter, hasMoved, wantsAnother: started > 0 && !hasEnded && !isLast, showsEnd: Boolean(exit) };
}
