import { type LoadReport, type RunReport, STAGES, type Stage } from '../model.ts';
import { describeRun, METHOD, remarksOn } from '../wording.ts';
import { distributionChart, latencyChart, queueCharts } from './charts.ts';
import { documentOf } from './document.ts';
import { type Content, html, type Markup } from './markup.ts';
import { errorTable, headlineStage, headlines, stageTable, stepTable, verdictTable } from './tables.ts';

export function reportHtml({ runs, thresholds }: LoadReport): string {
  const observed = STAGES.filter((stage) => runs.some(({ stages }) => stages[stage].count));
  const longestStepMs = Math.max(1, ...runs.flatMap(({ steps }) => steps.map(({ meanMs }) => meanMs)));
  const queues = queueCharts(runs);
  const isPair = runs.length > 1;
  const eachRun = (content: (run: RunReport, index: number) => Content) =>
    columns(runs, (run, index) => [isPair && heading(run), content(run, index)]);
  const verdicts = html`<div class="card verdicts"><h3>Thresholds${isPair && ` for ${runs.at(-1)?.dir}`}</h3>
    ${verdictTable(thresholds)}</div>`;
  return documentOf(
    `Load test: ${runs.map(({ dir }) => dir).join(' and ')}`,
    html`<h1>Load test</h1>
    ${thresholds.length > 0 && verdicts}
    ${columns(runs, (run) => [heading(run), about(run), headlines(run, headlineStage(runs))])}
    <h2>Queue depth</h2><p>Accepted workloads in each state, as far as it was observed, by time since the run began.</p>
    ${eachRun((_, index) => queues[index])}
    <h2>Stages</h2><p>${METHOD} Missing workloads were not seen to get that far.</p>
    ${eachRun((run) => [stageTable(run, observed), remarks(run)])}
    <h2>Where the time goes</h2><p>The time from each stage to the next, up to the start.</p>
    ${eachRun((run) => stepTable(run, longestStepMs))}
    ${observed.length > 0 && stageCharts(runs, observed)}
    <h2>Errors</h2><p>Submissions that failed for good, with the commonest messages.</p>
    ${eachRun(errorTable)}`,
  );
}

function columns(runs: RunReport[], content: (run: RunReport, index: number) => Content): Markup {
  const cards = runs.map((run, index) => html`<div class="card run${index}">${content(run, index)}</div>`);
  return html`<div class="columns">${cards}</div>`;
}

function heading({ dir }: RunReport): Markup {
  return html`<h3 class="key">${dir}</h3>`;
}

function about(run: RunReport): Markup {
  return html`<p>${describeRun(run)}${run.startedAt && `, ${run.startedAt.slice(0, 16).replace('T', ' ')} UTC`}</p>`;
}

function remarks(run: RunReport): Content {
  const items = remarksOn(run).map((remark) => html`<li>${remark}</li>`);
  return items.length > 0 && html`<ul>${items}</ul>`;
}

function stageCharts(runs: RunReport[], stages: Stage[]): Markup {
  const keys = runs.map(({ dir }, index) => html`<span class="key run${index}">${dir}</span> `);
  const cards = stages.map(
    (stage) => html`<div class="card columns">
    <div><h3>${stage} <small>latency, by when due</small></h3>${latencyChart(runs, stage)}</div>
    <div><h3><small>share of workloads, by latency</small></h3>${distributionChart(runs, stage)}</div></div>`,
  );
  return html`<h2>Latency over time, and its distribution</h2>
    <p>${runs.length > 1 && keys}The line is the median, and the band reaches up to p99.</p>
    <div class="stack">${cards}</div>`;
}
