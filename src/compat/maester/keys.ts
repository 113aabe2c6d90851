import { parseExactJson } from '../../job/exact-json.ts';
import type { Table } from '../../job/param-tree.ts';

export type Kind = 'text' | 'integer' | 'number' | 'boolean' | 'texts' | 'list' | 'table' | 'any';

const NAMES: Record<Kind, string> = {
  text: `
    dump_dir job_name partition account time container model_name flavor tokenizer_name norm_type save_tb_folder
    load_config dataset.dataset_weights dataset.drop_tokens sft.template sft.mask_strategy sft.conversation_column
    sft.im_start_token sft.im_end_token sft.packed_path wandb_entity wandb_project traces_folder memory_snapshot_folder
    checkpoint_folder export_dtype forced_load_path scheduler mixed_precision_param mixed_precision_reduce
    fsdp_reshard_after_forward ac_mode`,
  integer: `
    num_nodes train_batch_size data_parallel_shard_degree data_parallel_replicate_degree tensor_parallel_degree
    expert_parallel_degree gc_freq gradient_accumulation_steps train_num_steps init_timeout_seconds
    train_timeout_seconds seq_len base_model_width model_width dataset.bos_token dataset.eos_token
    dataset.num_data_workers sft.seed log_freq profile_freq checkpoint_interval warmup_steps cooldown_steps`,
  number: 'max_grad_norm mup_input_alpha mup_output_alpha',
  boolean: `
    dry_run validate_only enable_tensorboard gradient_accumulation_sync_each_step compile enable_loss_parallel
    enable_cut_cross_entropy enable_mup mup_log_coord_check dataset.cache_row_groups sft.use_packed log_rank0_only
    enable_wandb enable_profiling enable_memory_snapshot enable_checkpoint model_weights_only enable_cpu_offload
    enable_async_tensor_parallel enable_compiled_autograd`,
  texts: 'dataset.data_dirs per_op_sac_force_recompute_mm_shapes_by_fqns',
  list: 'optimizer_groups',
  table: 'dataset sft',
  any: 'selective_ac_option',
};

/** The keys of maester's main branch, dotted. Other branches have more, which a config file brings. */
export const KINDS: ReadonlyMap<string, Kind> = new Map(
  Object.entries(NAMES).flatMap(([kind, names]) =>
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, kind as Kind] as const),
  ),
);

export const NULLABLE = ['load_config', 'forced_load_path', 'sft'];

/** They steer the submission, and the trainer would reject them. */
export const SWITCHES = ['dry_run', 'validate_only'];

/**
 * Only what a submission uses or shows has a default here. The trainer has the others, and one from another branch
 * would reject those that it does not know.
 */
export const DEFAULTS = {
  dump_dir: 'jobs/',
  job_name: 'default_job',
  num_nodes: 1,
  partition: 'standard-g',
  account: '',
  time: '0-01:00:00',
  container: '/appl/local/containers/sif-images/lumi-rocm-rocm-6.2.2.sif',
  model_name: 'gemma3',
  flavor: '1B',
  train_batch_size: 2,
  data_parallel_shard_degree: 8,
  data_parallel_replicate_degree: 1,
  tensor_parallel_degree: 1,
  enable_tensorboard: false,
  save_tb_folder: 'tb',
  dataset: { data_dirs: ['data/toy'] },
};

export type Known = typeof DEFAULTS & { checkpoint_folder?: string; dry_run?: boolean; validate_only?: boolean };

export function defaultTable(): Table {
  return parseExactJson(JSON.stringify(DEFAULTS)) as Table;
}

export function flagOf(key: string): string {
  return `--${key.replaceAll('_', '-')}`;
}
