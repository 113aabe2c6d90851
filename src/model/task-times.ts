/** When a task started and ended, in seconds since 1970. */
export interface Span {
  start?: number;
  end?: number;
}

const RADIX = 36;

/**
 * A few bytes for each task, in the tasks' order: `START.END` in base 36, with commas between them. What is not known is
 * left empty. A task's first time counts from that of the task before, and its end from its start. `CELL*N` is N alike.
 */
export function formatSpans(spans: (Span | undefined)[]): string | undefined {
  const runs: [cell: string, count: number][] = [];
  let last = 0;
  for (const { start, end } of spans.map((span) => span ?? {})) {
    const step = start === undefined ? '' : (start - last).toString(RADIX);
    const cell = end === undefined ? step : `${step}.${(end - (start ?? last)).toString(RADIX)}`;
    last = start ?? end ?? last;
    const run = runs.at(-1);
    if (run?.[0] === cell) run[1]++;
    else runs.push([cell, 1]);
  }
  if (!runs.at(-1)?.[0]) runs.pop();
  return runs.map(([cell, count]) => (count > 1 ? `${cell}*${count}` : cell)).join(',') || undefined;
}

export function parseSpans(text: string | undefined): (Span | undefined)[] {
  const spans: (Span | undefined)[] = [];
  let last = 0;
  for (const run of text?.split(',') ?? []) {
    const [cell = '', count = 1] = run.split('*');
    const [step, length] = cell.split('.').map((digits) => (digits ? Number.parseInt(digits, RADIX) : undefined));
    for (let left = Number(count); left > 0; left--) {
      const start = step === undefined ? undefined : last + step;
      const end = length === undefined ? undefined : (start ?? last) + length;
      last = start ?? end ?? last;
      spans.push(cell ? { start, end } : undefined);
    }
  }
  return spans;
}

export function secondsOf(time: string | undefined): number | undefined {
  return time ? Math.floor(Date.parse(time) / 1000) : undefined;
}

export function isoTime(seconds: number | undefined): string | undefined {
  return seconds ? new Date(seconds * 1000).toISOString() : undefined;
}
