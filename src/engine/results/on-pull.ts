import type { JobRecord } from '../../job/record.ts';
import type { Context } from '../context.ts';

/** Called after every fetch of outputs. */
export async function runOnPull(_context: Context, _known: JobRecord): Promise<void> {}
