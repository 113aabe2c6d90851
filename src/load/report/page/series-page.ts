import { countOf } from '../../../text/format.ts';
import { formatMs, formatNumber } from '../wording.ts';
import { histogramChart } from './charts.ts';
import { documentOf } from './document.ts';
import { html, type Markup } from './markup.ts';
import { countAxis, type Point, plot, timeAxis } from './plot.ts';
import { mostOf } from './series.ts';

const HEIGHT = 140;
const WIDE_HEIGHT = 260;

/** One duration of each workload, in the order of submission. `ms` is absent where it was not measured. */
export interface Series {
  title: string;
  values: { submittedAt: number; ms?: number }[];
}

/** A page that charts each series by workload, or if `isDetailed` over time and with its distribution. */
export function seriesHtml(title: string, series: Series[], { isDetailed = false } = {}): string {
  const cards = series.map((each) => card(each, isDetailed));
  return documentOf(title, html`<h1>${title}</h1><div class="stack run0">${cards}</div>`);
}

function card({ title, values }: Series, isDetailed: boolean): Markup {
  const measured = values.flatMap(({ ms }) => ms ?? []);
  if (!measured.length) return html`<div class="card"><h3>${title} <small>not measured</small></h3></div>`;
  const meanMs = measured.reduce((sum, ms) => sum + ms, 0) / measured.length;
  const [missing, negative] = [values.length - measured.length, measured.filter((ms) => ms < 0).length];
  const remarks = [
    `mean ${formatMs(meanMs)} of ${countOf(measured.length, 'workload')}`,
    missing && `${formatNumber(missing)} not measured`,
    negative && `${formatNumber(negative)} below 0, drawn at 0`,
  ];
  const start = values[0]?.submittedAt ?? 0;
  const points = values.flatMap(({ submittedAt, ms }, place): Point[] =>
    ms === undefined ? [] : [[isDetailed ? submittedAt - start : place + 1, Math.max(0, ms)]],
  );
  const [across, up] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const frame = isDetailed
    ? { x: timeAxis(mostOf(across), 7), height: HEIGHT }
    : { x: countAxis(values.length, 14), height: WIDE_HEIGHT, isWide: true };
  const line = plot(
    { title, y: timeAxis(mostOf(up), 4), ...frame },
    // A path of one point shows only if it is closed.
    (project) => html`<path class="line" d="${project(points)}${points.length === 1 && 'Z'}"/>`,
  );
  const first = html`<div>${line}<small>By ${isDetailed ? 'time since the first' : 'order of'} submission</small></div>`;
  const second =
    isDetailed && html`<div>${histogramChart(title, [up])}<small>Share of workloads, by duration</small></div>`;
  return html`<div class="card"><h3>${title} <small>${remarks.filter(Boolean).join('; ')}</small></h3>
    <div class="columns">${first}${second}</div></div>`;
}
