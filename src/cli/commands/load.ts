import {
  type LoadProgress,
  type LoadRequest,
  loadClean,
  loadReport,
  loadRun,
  loadSample,
  parseThresholds,
  reportText,
  type SampleRequest,
  withoutWorkloads,
} from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf } from '../../text/format.ts';
import { confirming } from '../confirming.ts';
import type { Session } from '../session.ts';
import { EXIT_BREACHED } from './load-report.ts';

const QUESTION = 'Go ahead?';
const LINE_EVERY_MS = 10_000;

export async function loadRunCommand(
  session: Session,
  flags: LoadRequest & { yes?: boolean; json?: boolean; failIf?: string[] },
): Promise<number> {
  const { terminal } = session;
  const { yes, json: _json, failIf = [], ...request } = flags;
  parseThresholds(failIf);
  let toldAt = Date.now();
  const onCounts = (progress: LoadProgress): void => {
    if (terminal.canRedraw('stderr')) terminal.live('stderr', countsText(progress));
    else if (Date.now() - toldAt > LINE_EVERY_MS) {
      toldAt = Date.now();
      terminal.say(countsText(progress));
    }
  };
  const announce = (summary: string): boolean => {
    terminal.say(summary);
    return true;
  };
  const result = await loadRun(request, {
    ...confirming(session, yes, QUESTION),
    ...(yes && { confirm: announce }),
    signal: orOnTermination(session.options.signal),
    onCounts,
  });
  const report = await loadReport([result.dir], { failIf });
  terminal.result({ ...result, report: withoutWorkloads(report) }, () => reportText(report, terminal.out));
  if (result.removed === null)
    terminal.say(`The workloads are still there. To remove them: sortie load clean ${request.out}`);
  const unanswered = report.runs[0]?.unanswered ?? 0;
  if (!result.failed && !unanswered) return report.thresholds.some(({ isBreached }) => isBreached) ? EXIT_BREACHED : 0;
  terminal.say(
    `${countOf(result.failed + unanswered, 'submission')} failed${unanswered ? ' or got no answer' : ''}.`,
    terminal.err.red,
  );
  return EXIT.failure;
}

export async function loadSampleCommand({ terminal, options }: Session, request: SampleRequest): Promise<number> {
  const result = await loadSample(request, options);
  terminal.say(
    `Found ${result.found} of ${countOf(result.count, 'workload')}, and ${result.scheduled} scheduled. See: sortie load report ${request.dir}`,
  );
  terminal.result(result, () => '');
  return 0;
}

export async function loadCleanCommand(session: Session, dir: string, yes: boolean | undefined): Promise<number> {
  const result = await loadClean(dir, confirming(session, yes, QUESTION));
  session.terminal.say(`Removed ${countOf(result.removed, 'workload')}. Nothing of ${result.id} is left.`);
  session.terminal.result(result, () => '');
  return 0;
}

/** A cancelled CI job or a closed terminal must not leave thousands of workloads behind. */
function orOnTermination(signal: AbortSignal | undefined): AbortSignal {
  const terminated = new AbortController();
  const stop = (): void => {
    // The terminal may have gone, which would end the process at its next word.
    for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error').on('error', () => {});
    terminated.abort();
  };
  process.once('SIGTERM', stop).once('SIGHUP', stop);
  return AbortSignal.any([terminated.signal, ...(signal ? [signal] : [])]);
}

function countsText({ count, accepted, failed, pending }: LoadProgress): string {
  return `${accepted} of ${count} accepted${failed ? `, ${failed} failed` : ''}${pending ? `; waiting for ${pending}` : ''}.`;
}
