import { usageError } from '../../errors.ts';
import { CONFIG_PY } from './config-class.ts';

/** What a submission uses or shows. A branch may lack any key but `dump_dir` and `job_name`. */
export interface Known {
  dumpDir: string;
  jobName: string;
  /** Those of the job folder. */
  subfolders: string[];
  dataDirs?: string[];
  dryRun: boolean;
  validateOnly: boolean;
  nodes?: number;
  partition?: string;
  account?: string;
  time?: string;
  container?: string;
  model?: string;
  batchSize?: number;
  /** `hasOthers` is whether the GPUs are split in a further way. */
  degrees?: { shard: number; replicate: number; tensor: number; hasOthers: boolean };
}

const DEGREES = ['data_parallel_shard_degree', 'data_parallel_replicate_degree', 'tensor_parallel_degree'];

export function knownOf(values: Record<string, unknown>): Known {
  const number = (key: string): number | undefined => (typeof values[key] === 'number' ? values[key] : undefined);
  const text = (key: string): string | undefined =>
    typeof values[key] === 'string' ? values[key] : number(key)?.toString();
  const [dumpDir, jobName, model, flavor] = ['dump_dir', 'job_name', 'model_name', 'flavor'].map(text);
  if (dumpDir === undefined || jobName === undefined)
    throw usageError(`maester: ${CONFIG_PY} gives no dump_dir or no job_name.`, "The job's folder needs both.");
  checkFolder(dumpDir, jobName);
  const nodes = number('num_nodes');
  if (nodes !== undefined && nodes < 1) throw usageError(`maester: num_nodes is ${nodes}.`, 'Ask for 1 or more.');

  const dataDirs = (values.dataset as { data_dirs?: unknown } | null | undefined)?.data_dirs;
  const [shard, replicate = 1, tensor = 1] = DEGREES.map(number);
  const hasOthers = Object.keys(values).some(
    (key) => key.endsWith('_degree') && !DEGREES.includes(key) && (number(key) ?? 1) !== 1,
  );
  const tensorboard = values.enable_tensorboard ? text('save_tb_folder') : undefined;
  return {
    dumpDir,
    jobName,
    subfolders: ['logs', text('checkpoint_folder') ?? 'checkpoints', ...(tensorboard ? [tensorboard] : [])],
    dataDirs: Array.isArray(dataDirs) ? dataDirs.filter((folder) => typeof folder === 'string') : undefined,
    dryRun: values.dry_run === true,
    validateOnly: values.validate_only === true,
    nodes,
    partition: text('partition'),
    account: text('account'),
    time: text('time'),
    container: text('container'),
    model: model && flavor ? `${model} (${flavor})` : model,
    batchSize: number('train_batch_size'),
    degrees: shard === undefined ? undefined : { shard, replicate, tensor, hasOthers },
  };
}

function checkFolder(dumpDir: string, jobName: string): void {
  if (/[\s\\]|^[-/]|^[./]*$/.test(jobName) || jobName.split('/').includes('..')) {
    throw usageError(
      `maester: The job_name ${JSON.stringify(jobName)} cannot name a folder inside dump_dir.`,
      'Give a name without spaces, backslashes, .. or a leading - or /.',
    );
  }
  // A backslash turns off the %j in Slurm's file names.
  if (/^(-|$)|\\/.test(dumpDir)) {
    throw usageError(
      `maester: The dump_dir ${JSON.stringify(dumpDir)} cannot be used in a batch script.`,
      'Give a folder such as jobs/ or ., without backslashes or a leading -.',
    );
  }
}
