import { parseFlags, toolCommand } from '../flags.ts';

export interface Flags {
  name?: string;
  command?: string;
  time?: string;
  gpus: string;
  cpus?: string;
  memory?: string;
  port?: string;
  image?: string;
  pvc?: string;
  secretName?: string;
  uid?: string;
  gid?: string;
  expFolder?: string;
  venv?: string;
  train?: boolean;
  backofflimit: string;
  workers: string;
  /** `true` if no pool follows the flag. */
  nodeType?: string[] | true;
  hostIpc?: boolean;
  largeShm?: boolean;
  envFile: string;
  dry?: boolean;
  syncSecretOnly?: boolean;
  skipSecretSync?: boolean;
}

/** csub's documentation shows these, and csub has neither. */
const REFUSED = {
  '--distributed': 'Use --workers N, for N pods besides the master.',
  '--node_type': 'Write --node-type.',
};

export function readFlags(args: string[]): Flags {
  const command = toolCommand('csub', 'submit a Run:ai job with the settings of a .env file')
    .option('-n, --name <name>', "the workload's name (default: your user name and the time)")
    .option('-c, --command <text>', 'what zsh runs (default: sleep)')
    .option('-t, --time <duration>', 'time limit, such as 2d6h30m (default: 12h; none for a training command)')
    .option('-g, --gpus <n>', 'GPUs per pod, or a fraction of one', '0')
    .option('--cpus <n>', 'CPUs per pod')
    .option('--memory <size>', 'memory to ask for per pod')
    .option('-p, --port <port>', 'a port of the job, which gets a Service')
    .option('-i, --image <image>', 'in place of RUNAI_IMAGE')
    .option('--pvc <claim>', 'in place of SCRATCH_PVC')
    .option('--secret-name <name>', 'in place of RUNAI_SECRET_NAME')
    .option('--uid <n>', 'in place of LDAP_UID')
    .option('--gid <n>', 'in place of LDAP_GID')
    .option('--exp-folder <folder>', 'where the command starts')
    .option('--venv <folder>', 'a virtual environment to activate there')
    .option('--train', 'a training workload, and not an interactive one')
    .option('--backofflimit <n>', 'retries of a training workload', '0')
    .option('--workers <n>', 'pods besides the master; implies --train', '0')
    .option('--node-type [pool...]', 'node pools, in order of preference')
    .option('--host-ipc', "share the node's IPC namespace")
    .option('--large-shm', 'a large /dev/shm')
    .option('--env-file <file>', 'the settings', '.env')
    .option('--dry', 'print the runai command, and change nothing')
    .option('--sync-secret-only', 'write the Secret, and stop')
    .option('--skip-secret-sync', 'leave the Secret as it is');
  return parseFlags<Flags>(command, args, REFUSED).flags;
}
