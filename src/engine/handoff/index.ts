import type { JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { Context } from '../context.ts';

/**
 * Brings the files of a job's `handoffs` to its cluster, verified, before the job is sent, so that it holds no GPU meanwhile.
 * It is safe to repeat, and goes on where it was. The job must be in the ledger, and fitted to its cluster.
 */
export async function stageHandoffs(_context: Context, _job: Submission): Promise<void> {
  throw new Error('UNBUILT');
}

/** Removes what was staged for a job that will never run. */
export async function discardHandoffs(_context: Context, _job: Submission): Promise<void> {
  throw new Error('UNBUILT');
}

/** Why a finished job's files can no longer be handed on whole, from its cluster or from this machine. It throws if it cannot tell. */
export async function whyFilesAreGone(_context: Context, _job: JobRecord): Promise<string | undefined> {
  throw new Error('UNBUILT');
}
