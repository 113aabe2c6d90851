import { countOf } from '../../../text/format.ts';
import { type RunSummary, STAGES, STATISTICS, type Stage, type Verdict } from '../model.ts';
import { describeClock, formatMs, formatNumber, formatRate, formatShare } from '../wording.ts';
import { type Content, html, type Markup } from './markup.ts';

const LONGEST_MESSAGE = 600;
const HEADLINE_STAGES: Stage[] = ['started', 'scheduled', 'admitted', 'created', 'accepted'];

/** The furthest stage that all the runs observed, so that their headlines compare. */
export function headlineStage(runs: RunSummary[]): Stage | undefined {
  return HEADLINE_STAGES.find((stage) => runs.every(({ stages }) => stages[stage].count));
}

export function headlines(run: RunSummary, stage: Stage | undefined): Markup {
  const figure = (name: string, value: string, detail: Content, isBad = false) =>
    html`<div><dt>${name}</dt><dd class="${isBad && 'bad'}">${value}<small>${detail}</small></dd></div>`;
  const { accepted, count, failed, unanswered, neverSent, rate, throttling } = run;
  const open = [
    unanswered && `${formatNumber(unanswered)} unanswered`,
    neverSent && `${formatNumber(neverSent)} never sent`,
  ];
  const latency = stage && run.stages[stage];
  const tail =
    latency && `p99 ${formatMs(latency.p99Ms)}${latency.missing ? `, ${formatNumber(latency.missing)} missing` : ''}`;
  return html`<dl>${[
    figure('Accepted', formatNumber(accepted), `of ${formatNumber(count)}`),
    failed !== null && figure('Failed', formatNumber(failed), open.filter(Boolean).join(', '), failed > 0),
    rate !== null && figure('Achieved rate', formatRate(rate), `over ${formatMs(run.submittingMs)}`),
    latency && figure(`Until ${stage}, p50`, formatMs(latency.p50Ms), tail),
    throttling &&
      figure(
        'Throttled',
        formatNumber(throttling.count),
        throttling.count > 0 && `waited ${formatMs(throttling.waitedMs)} in all`,
      ),
  ]}</dl>`;
}

export function verdictTable(verdicts: Verdict[]): Markup {
  const rows = verdicts.map(
    ({ threshold, isBreached, reason }) => html`<tr>
    <td class="${isBreached ? 'bad' : 'good'}"><b>${isBreached ? 'Breached' : 'Passed'}</b></td>
    <td class="left">${threshold}</td><td class="words soft">${reason}</td></tr>`,
  );
  return html`<table>${rows}</table>`;
}

/** `shown` is the same for both runs, so that their rows line up. */
export function stageTable({ stages }: RunSummary, shown: Stage[]): Markup {
  const rows = shown.map((stage) => {
    const summary = stages[stage];
    if (!summary.count) return html`<tr class="soft"><td>${stage}</td><td colspan="7">not observed</td></tr>`;
    return html`<tr><td>${stage}</td><td>${formatNumber(summary.count)}</td>
      <td class="bad">${summary.missing > 0 && formatNumber(summary.missing)}</td>
      ${STATISTICS.map((statistic) => html`<td>${formatMs(summary[`${statistic}Ms`])}</td>`)}
      <td class="soft">${describeClock(summary)}</td></tr>`;
  });
  const unseen = STAGES.filter((stage) => !shown.includes(stage));
  return html`<table>${header(['Stage', 'Count', 'Missing', ...STATISTICS, 'Clock'])}${rows}</table>
    ${unseen.length > 0 && html`<small>Not observed: ${unseen.join(', ')}</small>`}`;
}

/** A bar of full length is `longestMs`. */
export function stepTable({ steps }: RunSummary, longestMs: number): Markup {
  if (!steps.length) return html`<p>No stage was observed.</p>`;
  const rows = steps.map(
    ({ from, to, meanMs, p99Ms, share }) => html`<tr>
    <td><span class="soft">${from} →</span> ${to}</td>
    <td class="gauge"><svg aria-hidden="true"><rect class="bar" rx="2" height="10" width="${((meanMs * 100) / longestMs).toFixed(1)}%"/></svg></td>
    <td>${formatMs(meanMs)}</td><td>${formatMs(p99Ms)}</td><td>${formatShare(share)}</td></tr>`,
  );
  return html`<table>${header(['Step', '', 'Mean', 'p99', 'Share'])}${rows}</table>`;
}

export function errorTable({ errors, failed }: RunSummary): Markup {
  if (!errors.length) return html`<p>${failed === null ? 'Failures were not recorded.' : 'No submission failed.'}</p>`;
  const cut = (text: string) => (text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)}…` : text);
  const rows = errors.map(
    ({ kind, count, samples }) => html`<tr><td class="bad">${kind}</td><td>${formatNumber(count)}</td>
    <td class="words">${samples.map(
      (sample) => html`<div><code>${cut(sample.message)}</code>
      <small>${countOf(sample.count, 'time')}</small></div>`,
    )}</td></tr>`,
  );
  return html`<table>${rows}</table>`;
}

function header(names: string[]): Markup {
  return html`<tr>${names.map((name) => html`<th scope="col">${name}</th>`)}</tr>`;
}
