import { countOf } from '../../text/format.ts';
import { type Colors, oneLine, table, titledTable } from '../../text/layout.ts';
import { type LoadReport, type RunSummary, STAGES, STATISTICS, type Verdict } from './model.ts';
import {
  describeClock,
  describeRun,
  formatMs,
  formatNumber,
  formatRate,
  formatShare,
  METHOD,
  remarksOn,
} from './wording.ts';

const LONGEST_MESSAGE = 160;
const BAR_WIDTH = 20;

/** The report as `load report` prints it. */
export function reportText({ runs, thresholds }: LoadReport<RunSummary>, colors: Colors): string {
  const [first, second] = runs;
  return paragraphs([
    ...runs.map((run) => runText(run, colors)),
    first && second ? comparisonText(first, second, colors) : '',
    table(thresholds.map((verdict) => verdictRow(verdict, colors))),
  ]);
}

function runText(run: RunSummary, colors: Colors): string {
  const unseen = STAGES.filter((stage) => !run.stages[stage].count);
  const remarks = [...(unseen.length ? [`Not observed: ${unseen.join(', ')}.`] : []), METHOD, ...remarksOn(run)];
  return paragraphs([
    `${colors.bold(oneLine(run.dir))}: ${oneLine(describeRun(run))}\n${outcomesText(run, colors)}`,
    stagesText(run, colors),
    stepsText(run, colors),
    errorsText(run, colors),
    remarks.map((remark) => `${run.notes.includes(remark) ? colors.yellow(remark) : colors.dim(remark)}\n`).join(''),
  ]);
}

function outcomesText(run: RunSummary, colors: Colors): string {
  const { accepted, failed, unanswered, neverSent, rate, submittingMs, throttling } = run;
  const trouble = (count: number | null, word: string) => (count ? colors.red(`${formatNumber(count)} ${word}`) : []);
  const pace = rate === null ? '' : ` in ${formatMs(submittingMs)} (${formatRate(rate)})`;
  const outcomes = [
    `${formatNumber(accepted)} accepted${pace}`,
    failed === 0 ? '0 failed' : trouble(failed, 'failed'),
    trouble(unanswered, 'unanswered'),
    trouble(neverSent, 'never sent'),
  ].flat();
  const throttled = throttling?.count
    ? `Throttled ${countOf(throttling.count, 'time')}, with ${formatMs(throttling.waitedMs)} of waiting in all.\n`
    : '';
  return `${outcomes.join(', ')}.\n${throttled}`;
}

function stagesText({ stages }: RunSummary, colors: Colors): string {
  const rows = STAGES.filter((stage) => stages[stage].count).map((stage) => {
    const summary = stages[stage];
    const missing = summary.missing ? colors.yellow(formatNumber(summary.missing)) : '';
    const latencies = STATISTICS.map((statistic) => formatMs(summary[`${statistic}Ms`]));
    return [stage, formatNumber(summary.count), missing, ...latencies, describeClock(summary)];
  });
  return titledTable(['STAGE', 'COUNT', 'MISSING', 'P50', 'P90', 'P99', 'MAX', 'CLOCK'], rows, colors);
}

function stepsText({ steps }: RunSummary, colors: Colors): string {
  const rows = steps.map(({ from, to, meanMs, p99Ms, share }) => [
    `${from} -> ${to}`,
    formatMs(meanMs),
    formatMs(p99Ms),
    `${formatShare(share).padStart(4)} ${'#'.repeat(Math.round(share * BAR_WIDTH))}`,
  ]);
  return titledTable(['WHERE THE TIME GOES', 'MEAN', 'P99', 'SHARE'], rows, colors);
}

function errorsText({ errors }: RunSummary, colors: Colors): string {
  const rows = errors.flatMap(({ kind, count, samples }) =>
    samples.map(({ message }, index) => [
      ...(index ? ['', ''] : [colors.red(oneLine(kind)), formatNumber(count)]),
      oneLine(message, LONGEST_MESSAGE),
    ]),
  );
  return titledTable(['ERROR', 'COUNT', 'SUCH AS'], rows, colors);
}

function comparisonText(first: RunSummary, second: RunSummary, colors: Colors): string {
  const row = (name: string, before: number | null, after: number | null, format: (value: number) => string) => {
    if (before === null || after === null) return [];
    const change = before ? formatShare(after / before - 1).replace(/^(?=[1-9])/, '+') : '';
    return [[name, format(before), format(after), change]];
  };
  const latencies = STAGES.flatMap((stage) =>
    (['p50', 'p99'] as const).flatMap((figure) =>
      row(`${stage}.${figure}`, first.stages[stage][`${figure}Ms`], second.stages[stage][`${figure}Ms`], formatMs),
    ),
  );
  const rows = [...row('rate', first.rate, second.rate, formatRate), ...latencies];
  return titledTable(['COMPARED', oneLine(first.dir), oneLine(second.dir), 'CHANGE'], rows, colors);
}

function verdictRow({ threshold, isBreached, reason }: Verdict, colors: Colors): string[] {
  return [isBreached ? colors.red('BREACHED') : colors.green('passed'), oneLine(threshold), reason];
}

function paragraphs(texts: string[]): string {
  return texts.filter(Boolean).join('\n');
}
