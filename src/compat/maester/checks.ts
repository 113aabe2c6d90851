import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { countOf } from '../../text/format.ts';
import type { Known } from './known.ts';
import type { Script } from './script.ts';

/** A problem stops the submission, and a warning does not. */
export function check({ dataDirs, degrees, dryRun }: Known, { gpus }: Script, cwd: string) {
  const missing = dataDirs?.filter((folder) => !existsSync(resolve(cwd, folder))) ?? [];
  const problems = missing.map((folder) => `The data folder ${JSON.stringify(folder)} does not exist.`);
  const warnings = dataDirs?.length === 0 ? ['dataset.data_dirs is empty.'] : [];
  if (degrees && gpus !== undefined) {
    const { shard, replicate, tensor, hasOthers } = degrees;
    // With -1, the trainer shards over the GPUs that are left.
    const ranks = (shard === -1 ? 1 : shard) * replicate * tensor;
    const fits = shard === -1 || hasOthers ? gpus % ranks === 0 : gpus === ranks;
    const misfit = `data_parallel_shard_degree x data_parallel_replicate_degree x tensor_parallel_degree is ${shard} x ${replicate} x ${tensor}, but the job has ${countOf(gpus, 'GPU')}.`;
    // A template may leave GPUs idle, and a dry run may prepare a run on another machine.
    if (!fits) (ranks > gpus && !dryRun ? problems : warnings).push(misfit);
  }
  return { problems, warnings };
}
