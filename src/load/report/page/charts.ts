import { latenciesAt } from '../latencies.ts';
import type { RunReport, Stage } from '../model.ts';
import { html, type Markup } from './markup.ts';
import { countAxis, type Point, type Project, plot, timeAxis } from './plot.ts';
import {
  arrivalSpanMs,
  depthOverTime,
  histogram,
  lastChangeMs,
  latencyOverTime,
  mostOf,
  queueExitOf,
  staysOf,
} from './series.ts';

const STAGE_HEIGHT = 140;
const QUEUE_HEIGHT = 210;

/** The median as a line, and a band up to p99, for each run. */
export function latencyChart(runs: RunReport[], stage: Stage): Markup {
  const series = runs.map((run) => latencyOverTime(run, stage));
  const x = timeAxis(Math.max(...runs.map(arrivalSpanMs)), 7);
  const y = timeAxis(Math.max(0, ...series.flat().map(({ p99 }) => p99)), 4);
  return plot({ title: `Latency of ${stage} over time`, x, y, height: STAGE_HEIGHT }, (project) =>
    series.map((slices, run) => {
      const low = slices.map(({ atMs, p50 }): Point => [atMs, p50]);
      const high = slices.map(({ atMs, p99 }): Point => [atMs, p99]);
      if (!slices.length) return false;
      // A path of one point shows only if it is closed.
      const line = (points: Point[]) => project(points) + (points.length === 1 ? 'Z' : '');
      return html`<g class="run${run}"><path class="band" d="${project([...high, ...low.toReversed()])}Z"/>
        <path class="thin" d="${line(high)}"/><path class="line" d="${line(low)}"/></g>`;
    }),
  );
}

export function distributionChart(runs: RunReport[], stage: Stage): Markup {
  return histogramChart(
    `Distribution of the latency of ${stage}`,
    runs.map(({ workloads }) => latenciesAt(workloads, stage)),
  );
}

/** Each sample is a list of milliseconds, and has its own colour. */
export function histogramChart(title: string, samples: number[][]): Markup {
  const x = timeAxis(mostOf(samples.map(mostOf)) + 1, 7);
  // A bin that is not a whole number of milliseconds would comb the bars.
  const perStep = [5, 4, 2].find((parts) => x.step % parts === 0) ?? 1;
  const bins = Math.round(x.max / x.step) * perStep;
  const series = samples.map((values) => histogram(values, x.max, bins));
  const y = countAxis(Math.max(...series.flat()), 4, (percent) => `${percent}%`);
  const binMs = x.max / bins;
  const barMs = (binMs * 0.86) / samples.length;
  const bar = (project: Project, left: number, percent: number) => {
    // A rare outlier must stay visible.
    const top = Math.max(percent, y.max / 80);
    const corners: Point[] = [
      [left, 0],
      [left, top],
      [left + barMs, top],
      [left + barMs, 0],
    ];
    return `${project(corners)}Z`;
  };
  return plot({ title, x, y, height: STAGE_HEIGHT }, (project) =>
    series.map((percents, run) => {
      const bars = percents.map((percent, bin) => percent > 0 && bar(project, bin * binMs + run * barMs, percent));
      return html`<path class="bar run${run}" d="${bars}"/>`;
    }),
  );
}

/** One chart for each run, on the same axes. */
export function queueCharts(runs: RunReport[]): Markup[] {
  const depths = runs.map((run) => {
    const { sending, queued, running } = staysOf(run);
    const untilMs = Math.max(...[sending, queued, running].map(lastChangeMs));
    const states = [
      { name: 'sending', label: 'due, not yet accepted', stays: sending },
      { name: 'queued', label: `accepted, not yet ${queueExitOf(run)}`, stays: queued },
      { name: 'running', label: run.stages.finished.count ? 'running' : 'started', stays: running },
    ].filter(({ stays }) => stays.entries.length);
    return { untilMs, states: states.map((state) => ({ ...state, points: depthOverTime(state.stays, untilMs) })) };
  });
  const x = timeAxis(Math.max(...depths.map(({ untilMs }) => untilMs)), runs.length === 1 ? 14 : 7);
  const all = depths.flatMap(({ states }) => states.flatMap(({ points }) => points));
  const y = countAxis(Math.max(0, ...all.map(([, depth]) => depth)), 5);
  return depths.map(({ untilMs, states }) => {
    if (!states.length) return html`<p>No workload was accepted.</p>`;
    const chart = plot(
      { title: 'Queue depth over time', x, y, height: QUEUE_HEIGHT, isWide: runs.length === 1 },
      (project) =>
        states.map(
          ({ name, points }) => html`<g class="${name}">
        <path class="band" d="${project([[0, 0], ...points, [untilMs, 0]])}Z"/><path class="line" d="${project(points)}"/></g>`,
        ),
    );
    return html`${chart}<small>${states.map(({ name, label }) => html`<span class="key ${name}">${label}</span> `)}</small>`;
  });
}
