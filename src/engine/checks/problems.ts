import { SortieError } from '../../errors.ts';
import { countOf } from '../../text/format.ts';

/** `request` is the job's settings and its folder. */
export type CheckName = 'request' | 'schema' | 'connection' | 'secrets' | 'paths' | 'scheduler';

/** Something that would stop a job. */
export interface Problem {
  check: CheckName;
  message: string;
  hint?: string;
}

export function problemOf(check: CheckName, { message, hint }: SortieError): Problem {
  return { check, message, hint };
}

/** One error for all of them. The scheduler's word alone is a refusal, as it would be of a real submission. */
export function errorOf(problems: Problem[]): SortieError {
  const kind = problems.every(({ check }) => check === 'scheduler') ? 'rejected' : 'usage';
  const hints = [...new Set(problems.flatMap(({ hint }) => hint ?? []))].join('\n');
  const messages = problems.map(({ message }) => message);
  const message = messages.length > 1 ? [`The job has ${countOf(messages.length, 'problem')}:`, ...messages] : messages;
  return new SortieError(kind, message.join('\n  '), hints || undefined);
}
