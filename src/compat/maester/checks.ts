import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { countOf } from '../../job/format.ts';
import { KINDS, type Known } from './keys.ts';
import type { Script } from './script.ts';
import type { Settings } from './settings.ts';
import { TEMPLATE } from './template.ts';

/** A problem stops the submission, and a warning does not. */
export function check({ config, known }: Settings, script: Script, cwd: string) {
  const missing = known.dataset.data_dirs.filter((folder) => !folder || !existsSync(resolve(cwd, folder)));
  const problems = missing.map((folder) => `The data folder ${JSON.stringify(folder)} does not exist.`);
  const warnings: string[] = [];
  if (!known.dataset.data_dirs.length) warnings.push('dataset.data_dirs is empty.');
  if (script.gpus === undefined) warnings.push(`${TEMPLATE} gives no count of GPUs, so parallelism is not checked.`);
  else {
    // A dry run may prepare a run on another machine, and another branch may split its GPUs in further ways.
    const hasOtherDegrees = [...config.keys()].some((key) => !KINDS.has(key) && /^dp_|parallel.*_degree$/.test(key));
    (known.dry_run || hasOtherDegrees ? warnings : problems).push(...misfit(known, script.gpus));
  }
  return { problems, warnings };
}

function misfit(known: Known, gpus: number): string[] {
  const shards = known.data_parallel_shard_degree;
  const others = [known.data_parallel_replicate_degree, known.tensor_parallel_degree] as const;
  const group = others[0] * others[1];
  // With -1, the trainer shards over the GPUs that are left.
  if (others.every((degree) => degree > 0) && (shards === -1 ? gpus % group === 0 : shards * group === gpus)) return [];
  return [
    `data_parallel_shard_degree x data_parallel_replicate_degree x tensor_parallel_degree is ${[shards, ...others].join(' x ')}, but the job has ${countOf(gpus, 'GPU')}.`,
  ];
}
