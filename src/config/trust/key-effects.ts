/** What each key of a project's file can do. A key that is not listed as harmless needs trust, so a new one is safe. */

export const RUNS_HERE = 'runs a command on this machine';
export const CONNECTS = 'chooses where your logins and files go';
export const SENDS_FILE = 'sends a file from outside the project';
export const WRITES_OUTSIDE = 'writes outside the project';
export const RUNS_BESIDE = 'runs with a command that you type';
const SENDS_SECRETS = 'hands secrets of yours to the job';
const STORES = 'chooses where files are written and deleted';

/** These ask for resources, or act only inside a job. `guardedIn` looks closer at those that may name a file or a host. */
export const HARMLESS_JOB_KEYS = new Set(
  `run script template on name native_name key gpus nodes cpus memory time queue account image binds container_options
  interactive port priority retries requeue max_attempts warn_signal warn_before after after_any from params sweep
  hydra max_parallel task_folder params_schema must_exist confirm confirm_above gate_time sbatch env paths links setup prepare
  sync workdir outputs output_dir require_clean max_upload max_upload_files max_pull node_selector tolerations volumes
  shm uid gid fs_group labels annotations resources limit_memory pull_policy pull_secrets host_ipc privilege_escalation
  gpu_memory node_pools preemptible entrypoint keep per_gpu tasks_per_node`.split(/\s+/),
);

/** These describe a site's habits. */
export const HARMLESS_CLUSTER_KEYS = new Set(
  `poll gpu_flag gpu_types memory_flag disk_lag container container_gpus queues gpu_selectors gpu_resource hold
  start_grace restricted sidecars gpu_pools preemptible_pools node_pool_label workspace_size workspace_class
  outputs_in_log`.split(/\s+/),
);

/** The values that turn a guarded key off. */
export const OFF: Record<string, unknown> = { on_pull: '', upload_ignored: false, enabled: false };

/** Variables that decide which program a command starts, or which file its log replaces. */
export const STEERING_VARIABLE =
  /^(PATH|BASH_ENV|BASH_FUNC\w*|ENV|ZDOTDIR|(LD|DYLD|GIT)_\w+|PYTHON(PATH|HOME|STARTUP|USERBASE)|NODE_(OPTIONS|PATH)|PERL5(OPT|LIB)|RUBYOPT|SBATCH_OUTPUT)$/;

const EFFECTS: Record<string, string> = {
  on_pull: RUNS_HERE,
  command: RUNS_HERE,
  ssh_config: 'can run commands on this machine, and directs your ssh keys',
  kubeconfig: 'can run commands on this machine, and directs your tokens',
  login_setup: 'runs a command on the login node',
  secret: SENDS_SECRETS,
  secrets: SENDS_SECRETS,
  secrets_from: SENDS_SECRETS,
  secret_env: SENDS_SECRETS,
  secret_files: SENDS_SECRETS,
  volumes: SENDS_SECRETS,
  // Its `${NAME}` reads the user's variables, so one inside the project counts too.
  env_file: SENDS_SECRETS,
  service_account: 'gives the job rights on the cluster',
  patch: 'changes any part of the manifest',
  expose: "opens the job's ports to the cluster's network",
  service_ports: "gives the job's ports an address in the cluster",
  upload_ignored: 'sends the files that git ignores',
  root: STORES,
  root_access: 'lets other users read your jobs',
  submit_dir: STORES,
  workspace: STORES,
  workspace_path: STORES,
  workspace_image: 'runs an image that can read your workspace',
  output_dir: WRITES_OUTSIDE,
};

export function effectOf(key: string, otherwise: string): string {
  return Object.hasOwn(EFFECTS, key) ? (EFFECTS[key] as string) : otherwise;
}
