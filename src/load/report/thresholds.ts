import { isKind, usageError } from '../../errors.ts';
import { nearest } from '../../text/suggest.ts';
import { parseDuration } from '../../text/units.ts';
import { STAGES, STATISTICS, type Stage } from './model.ts';

const TOTALS = ['accepted', 'failed', 'unanswered', 'neverSent', 'unsuccessful', 'throttled', 'rate'] as const;
const STAGE_FIGURES = [...STATISTICS, 'count', 'missing'] as const;
const EXAMPLES = "Write it in quotes, like 'scheduled.p99>5s', 'failed>0' or 'rate<10'.";

export type Total = (typeof TOTALS)[number];
export type Comparison = '>' | '>=' | '<' | '<=';
type Subject = { total: Total } | { stage: Stage; figure: (typeof STAGE_FIGURES)[number] };

/** A latency's `limit` is in milliseconds. */
export type Threshold = Subject & { text: string; comparison: Comparison; limit: number };

/** From texts such as `scheduled.p99>5s`, each of which says when a run fails. */
export function parseThresholds(texts: string[]): Threshold[] {
  return texts.map((written) => {
    const text = written.trim();
    try {
      return { text, ...parse(text) };
    } catch (error) {
      if (!isKind(error, 'usage')) throw error;
      throw usageError(`Cannot use the threshold ${JSON.stringify(text)}: ${error.message}`, error.hint);
    }
  });
}

function parse(text: string): Subject & Pick<Threshold, 'comparison' | 'limit'> {
  const [, name, comparison, limit] = /^([^<>=\s]+)\s*([<>]=?)\s*([^<>=]+)$/.exec(text) ?? [];
  // Without quotes, a shell takes `>5s` for a redirection and leaves only the name.
  if (!name || !limit) throw usageError('it needs a name, one of > >= < <=, and a limit.', EXAMPLES);
  const subject = subjectOf(name);
  const isLatency = 'stage' in subject && subject.figure !== 'count' && subject.figure !== 'missing';
  return {
    ...subject,
    comparison: comparison as Comparison,
    limit: isLatency ? Math.round(parseDuration(limit, { allowZero: true }) * 1000) : numberFrom(limit, name),
  };
}

function subjectOf(name: string): Subject {
  const dot = name.indexOf('.');
  if (dot >= 0) {
    const stage = oneOf(STAGES, name.slice(0, dot), 'stage');
    return { stage, figure: oneOf(STAGE_FIGURES, name.slice(dot + 1), 'figure of a stage') };
  }
  const stage = nearest(name, TOTALS) ? undefined : nearest(name, STAGES);
  if (stage) throw usageError('a stage needs a figure.', `Write ${stage}.p99, or one of ${STAGE_FIGURES.join(', ')}.`);
  return { total: oneOf(TOTALS, name, 'figure') };
}

function oneOf<Name extends string>(names: readonly Name[], word: string, noun: string): Name {
  const known = names.find((name) => name.toLowerCase() === word.toLowerCase());
  if (known) return known;
  // p95 is one slip away from both p90 and p99, and means neither.
  const near = /^p[\d.]+$/.test(word) ? undefined : nearest(word, names);
  throw usageError(`"${word}" is not a ${noun}.`, near ? `Did you mean ${near}?` : `Use one of ${names.join(', ')}.`);
}

function numberFrom(limit: string, name: string): number {
  const isRate = name.toLowerCase() === 'rate';
  const digits = isRate ? limit.replace(/\s*\/s$/, '') : limit;
  if (/^(\d+(\.\d+)?|\.\d+)$/.test(digits)) return Number(digits);
  throw usageError(
    `"${limit}" is not a plain number.`,
    `Write ${isRate ? 'workloads per second' : 'a count'}, like 10.`,
  );
}
