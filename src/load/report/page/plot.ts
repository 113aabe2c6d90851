import { formatDuration } from '../../../text/format.ts';
import { formatMs, formatNumber } from '../wording.ts';
import { type Content, html, type Markup } from './markup.ts';

const MARGIN = { left: 52, right: 22, top: 8, bottom: 22 };
const ROUND_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];

/** From zero to `max`, which is a whole number of steps. */
export interface Axis {
  max: number;
  step: number;
  label: (value: number) => string;
}

export type Point = [x: number, y: number];

/** Turns points in the axes' units into a path's coordinates. */
export type Project = (points: Point[]) => string;

export function countAxis(most: number, ticks: number, label = formatNumber): Axis {
  const least = Math.max(1, most / ticks);
  const power = 10 ** Math.floor(Math.log10(least));
  return axisOf(most, power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10), label);
}

export function timeAxis(mostMs: number, ticks: number): Axis {
  const seconds = mostMs / ticks > 500 && ROUND_SECONDS.find((step) => step * 1000 >= mostMs / ticks);
  if (!seconds) return countAxis(mostMs, ticks, (ms) => (ms ? formatMs(ms) : '0'));
  return axisOf(mostMs, seconds * 1000, (ms) => (ms ? formatDuration(ms / 1000) : '0'));
}

function axisOf(most: number, step: number, label: Axis['label']): Axis {
  return { max: Math.max(1, Math.ceil(most / step)) * step, step, label };
}

export interface Frame {
  /** For screen readers. */
  title: string;
  x: Axis;
  y: Axis;
  height: number;
  isWide?: boolean;
}

export function plot({ title, x, y, height, isWide }: Frame, draw: (project: Project) => Content): Markup {
  const width = isWide ? 1160 : 560;
  const rounded = (value: number) => Math.round(value * 10) / 10;
  const across = (value: number) => rounded(MARGIN.left + (value / x.max) * (width - MARGIN.left - MARGIN.right));
  const up = (value: number) => rounded(MARGIN.top + (1 - value / y.max) * (height - MARGIN.top - MARGIN.bottom));
  const ticks = ({ max, step }: Axis) => Array.from({ length: Math.round(max / step) + 1 }, (_, at) => at * step);
  const rules = ticks(y).map((value) => `M${across(0)} ${up(value)}H${across(x.max)}`);
  const labels = [
    ticks(y).map((at) => html`<text x="${across(0) - 8}" y="${up(at) + 4}" text-anchor="end">${y.label(at)}</text>`),
    ticks(x).map((at) => html`<text x="${across(at)}" y="${height - 5}" text-anchor="middle">${x.label(at)}</text>`),
  ];
  const shapes = draw((points) => `M${points.map(([one, other]) => `${across(one)} ${up(other)}`).join(' ')}`);
  return html`<svg class="plot${isWide && ' wide'}" viewBox="0 0 ${width} ${height}" role="img" aria-label="${title}">
    <path class="grid" d="${rules}"/>${labels}${shapes}</svg>`;
}
