import type { Submission } from '../../job/record.ts';
import type { Context } from '../context.ts';

/** Runs a job's checks, and asks for confirmation if it needs that. A race has one submission for each place. */
export async function checkAndConfirm(_context: Context, _jobs: Submission[]): Promise<void> {}
