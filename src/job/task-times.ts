/** When a task started and ended, in seconds since 1970. */
export interface Span {
  start?: number;
  end?: number;
}

const RADIX = 36;

/**
 * A few bytes for each task, in the tasks' order: `START.END` in base 36, with commas between them.
 * A start counts from the task before, and an end from its own start. What is not known is left empty.
 */
export function formatSpans(spans: (Span | undefined)[]): string | undefined {
  let last = 0;
  const cells = Array.from(spans, (span) => {
    const step = span?.start === undefined ? '' : (span.start - last).toString(RADIX);
    last = span?.start ?? last;
    return span?.end === undefined ? step : `${step}.${(span.end - last).toString(RADIX)}`;
  });
  return cells.slice(0, cells.findLastIndex(Boolean) + 1).join(',') || undefined;
}

export function parseSpans(text: string | undefined): (Span | undefined)[] {
  let last = 0;
  return (text?.split(',') ?? []).map((cell) => {
    if (!cell) return undefined;
    const [step, length] = cell.split('.');
    if (step) last += Number.parseInt(step, RADIX);
    return { start: step ? last : undefined, end: length ? last + Number.parseInt(length, RADIX) : undefined };
  });
}

export function secondsOf(time: string | undefined): number | undefined {
  return time ? Math.floor(Date.parse(time) / 1000) : undefined;
}

export function timeOf(seconds: number | undefined): string | undefined {
  return seconds === undefined ? undefined : new Date(seconds * 1000).toISOString();
}
