/** What each key of a cluster can do. One that is not listed as harmless needs trust, so a new one is safe. */
import { CONNECTS, RUNS_HERE } from '../../model/guarded.ts';

const STORES = 'chooses where files are written and deleted';

/** These describe a site's habits. */
export const HARMLESS_CLUSTER_KEYS = new Set(
  `poll gpu_flag gpu_types memory_flag disk_lag container container_gpus queues gpu_selectors gpu_resource hold
  start_grace restricted sidecars gpu_pools preemptible_pools node_pool_label workspace_size workspace_class
  outputs_in_log`.split(/\s+/),
);

const EFFECTS: Record<string, string> = {
  command: RUNS_HERE,
  ssh_config: 'can run commands on this machine, and directs your ssh keys',
  kubeconfig: 'can run commands on this machine, and directs your tokens',
  login_setup: 'runs a command on the login node',
  root: STORES,
  root_access: 'lets other users read your jobs',
  submit_dir: STORES,
  workspace: STORES,
  workspace_path: STORES,
  workspace_image: 'runs an image that can read your workspace',
};

export function effectOf(key: string): string {
  return Object.hasOwn(EFFECTS, key) ? (EFFECTS[key] as string) : CONNECTS;
}
