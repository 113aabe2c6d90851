import type { Submission } from '../job/record.ts';
import type { Context } from './context.ts';

/** Keeps the exact request of a job that is about to be sent. */
export function keepRequest(_context: Context, _job: Submission, _text: string): void {}
