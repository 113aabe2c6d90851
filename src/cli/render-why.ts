import { stripVTControlCharacters } from 'node:util';
import type { Explanation, Job, Outlook } from '../index.ts';
import { formatDuration } from '../text/format.ts';
import { type Colors, oneLine, table } from '../text/layout.ts';
import { headline, statePaint, stateText } from './render.ts';

const OUTLOOKS: Record<Outlook, string> = {
  yes: 'will help',
  no: 'will not help',
  blocked: 'will not help until someone acts',
  unknown: 'may or may not help',
};
const LONGEST_LOG_LINE = 200;

/** The line that an attached run shows while it waits. */
export function newsLine(job: Job): string {
  return oneLine(job.stale ? `${headline(job)} ${job.staleBecause}` : headline(job));
}

export function explanationText(explanation: Explanation, colors: Colors): string {
  const { job, entrants } = explanation;
  const parts = entrants.map((entrant) => {
    const line = oneLine(`${entrant.name}: ${stateText(entrant.job)}. ${entrant.cause}`);
    return `\n${statePaint(entrant.job, colors)(line)}\n${explanationDetails(entrant, colors)}`;
  });
  return `${statePaint(job, colors)(newsLine(job))}\n${explanationDetails(explanation, colors)}${parts.join('')}`;
}

/** All but the first line, indented. */
function explanationDetails(explanation: Explanation, colors: Colors): string {
  const { job, cause, waitingHelps, position, estimatedStart, facts, advice, logTail } = explanation;
  // The first line has said this much.
  const unsaid = cause.replace((job.stale ? job.staleBecause : job.detail) ?? '', '').trim();
  const fields: [string, (string | null | false)[]][] = [
    ['Why', [unsaid, ...facts]],
    ['Waiting', [waitingHelps && job.exitCode === null && OUTLOOKS[waitingHelps]]],
    ['Place', [position && `${position.place} of ${position.of} in ${position.queue}`]],
    ['Start', [estimatedStart && startText(estimatedStart)]],
    ['To do', advice],
  ];
  const rowsOf = (label: string, lines: string[]): string[][] =>
    lines.map((line, index) => ['', index ? '' : colors.bold(label), line]);
  const log = logTail.map((line) => colors.dim(oneLine(stripVTControlCharacters(line), LONGEST_LOG_LINE)));
  return table([
    ...fields.flatMap(([label, values]) =>
      rowsOf(
        label,
        values.flatMap((value) => (value ? oneLine(value) : [])),
      ),
    ),
    ...rowsOf('Log', log),
  ]);
}

function startText(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (seconds < 1) return "any moment, by the scheduler's estimate";
  return `in ${formatDuration(seconds)} (${new Date(time).toLocaleString('sv').slice(0, -3)}), by the scheduler's estimate`;
}
