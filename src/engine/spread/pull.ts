import { isSetback, messageOf, type SortieError, usageError } from '../../errors.ts';
import type { RunRecord, SpreadRecord } from '../../model/record.ts';
import { ownedBy, readSpread } from '../../model/shards.ts';
import type { Context } from '../context.ts';
import type { Collected } from '../results/collect.ts';
import type { Pulled } from '../results/fetch.ts';
import { outputDirOf } from '../results/output-dir.ts';
import { type PullRequest, pullJob } from '../results/pull.ts';
import { mergedSweep } from './describe.ts';
import { afterPull, NOTHING, together } from './results.ts';

/** Fetches from all clusters side by side. What is on one that is out of reach counts as left there. */
export async function pullSpread(outer: Context, known: SpreadRecord, request: PullRequest): Promise<Pulled> {
  const context = outer.notingOnce();
  const { sweep, states } = readSpread(context.ledger, known);
  const placed = states.flatMap(({ shard, run }) => (run?.placement && ownedBy(shard) ? run : []));
  const runs = placed.filter(({ removed }) => !removed);
  if (!placed.length)
    throw usageError(`${sweep.id} has not started, so there is nothing to fetch.`, `See: sortie why ${sweep.id}`);
  if (!runs.length)
    throw usageError(
      `gc has removed ${sweep.id} from its clusters.`,
      `What was downloaded went to ${outputDirOf(sweep)}.`,
    );
  const misses: SortieError[] = [];
  const pullShard = (run: RunRecord): Promise<Collected> =>
    pullJob(context, run, request).catch((error) => {
      if (!isSetback(error)) throw error;
      // A glob need not match in every shard.
      if (request.globs?.length && error.kind === 'usage') {
        misses.push(error);
        return NOTHING;
      }
      context.note(`Nothing came from ${run.cluster.name}: ${messageOf(error)}`);
      return { ...NOTHING, left: [{ path: '.', bytes: 0, why: messageOf(error) }] };
    });
  const all = together(await Promise.all(runs.map(pullShard)));
  if (misses.length === runs.length) throw misses[0];
  await afterPull(context, sweep, true);
  const { lostResults: lost } = mergedSweep(context.ledger, sweep);
  return { id: sweep.id, outputDir: outputDirOf(sweep), ...all, ...(lost && { lost }) };
}
