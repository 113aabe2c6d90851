import { join } from 'node:path';
import { usageError } from '../errors.ts';
import type { Cluster, LocalCluster, SlurmCluster, SshCluster } from '../model/cluster.ts';
import type { Input } from '../text/input.ts';
import { label, listOf, localFile, oneOf, parsed, type Reader, tableOf, text } from '../text/readers.ts';
import { literalTemplate } from '../text/shell-words.ts';
import { parseDuration } from '../text/units.ts';
import type { ClusterKeys } from './cluster-keys.ts';
import { clusterPath } from './cluster-path.ts';
import { kubernetesCluster } from './kubernetes-cluster.ts';
import { runaiCluster } from './runai-cluster.ts';

type ClusterReader = (name: string, keys: ClusterKeys, home: string) => Cluster;

/** Every type of cluster, with its keys and their defaults. */
export const CLUSTER_TYPES = {
  local: localCluster,
  // Before Slurm, whose `ssh` is no list: the schema gives a key the shape that it has in the first type.
  ssh: sshCluster,
  slurm: slurmCluster,
  kubernetes: kubernetesCluster,
  runai: runaiCluster,
} satisfies Record<Cluster['type'], ClusterReader>;

const duration = parsed(parseDuration);
const durationOrZero = parsed((written) => parseDuration(written, { allowZero: true }));
const rootAccess = oneOf('owner', 'group', 'all');
const gpuTypeNames = tableOf((type) => type.toLowerCase(), label);
const destinations = listOf(parsed(sshDestination));
const machines: Reader<string[]> = Object.assign(
  (input: Input) => {
    if (input.items().length) return [...new Set(destinations(input))];
    throw input.refuse('This names no machine.', 'Write it like "box", or ["box1", "box2"].');
  },
  { schema: destinations.schema },
);

function localCluster(name: string, keys: ClusterKeys, home: string): LocalCluster {
  return {
    type: 'local',
    name,
    root: keys.latest('root', clusterPath)?.('local') ?? literalTemplate(join(home, 'local')),
    rootAccess: keys.latest('root_access', rootAccess),
    pollSeconds: keys.latest('poll', duration) ?? 1,
  };
}

function sshCluster(name: string, keys: ClusterKeys): SshCluster {
  return {
    type: 'ssh',
    name,
    root: keys.latest('root', clusterPath)?.('ssh') ?? '~/.sortie',
    rootAccess: keys.latest('root_access', rootAccess),
    pollSeconds: keys.latest('poll', duration) ?? 3,
    ssh: keys.latest('ssh', machines) ?? [name],
    sshConfig: keys.latest('ssh_config', localFile),
    loginSetup: keys.latest('login_setup', text),
  };
}

function slurmCluster(name: string, keys: ClusterKeys): SlurmCluster {
  return {
    type: 'slurm',
    name,
    root: keys.latest('root', clusterPath)?.('slurm') ?? '~/.sortie',
    rootAccess: keys.latest('root_access', rootAccess),
    pollSeconds: keys.latest('poll', duration) ?? 10,
    ssh: keys.latest('ssh', parsed(sshDestination)),
    sshConfig: keys.latest('ssh_config', localFile),
    loginNodes: keys.latest('login_nodes', listOf(label)) ?? [],
    loginSetup: keys.latest('login_setup', text),
    gpuFlag: keys.latest('gpu_flag', oneOf('gres', 'gpus', 'gpus-per-node', 'constraint')) ?? 'gres',
    gpuTypes: Object.fromEntries(keys.all('gpu_types', gpuTypeNames).flatMap((names) => [...names])),
    memoryFlag: keys.latest('memory_flag', oneOf('mem', 'mem-per-cpu', 'mem-per-gpu', 'none')) ?? 'mem',
    submitDir: keys.latest('submit_dir', clusterPath)?.('slurm'),
    container: keys.latest('container', oneOf('apptainer', 'singularity', 'pyxis')),
    containerGpus: keys.latest('container_gpus', oneOf('nv', 'rocm')),
    diskLagSeconds: keys.latest('disk_lag', durationOrZero) ?? 60,
  };
}

/** ssh would take a leading dash for an option, and may hand the word to a shell in a ProxyCommand. */
export function isSshDestination(word: string): boolean {
  return /^(\w[\w.+@-]*@)?(\w[\w.+-]*|[\da-f]*:[\da-f]*:[\da-f:.]+)$/i.test(word);
}

function sshDestination(word: string): string {
  if (isSshDestination(word)) return word;
  throw usageError(
    `${JSON.stringify(word)} is not an ssh alias or [user@]host.`,
    'Put ports and other options in ~/.ssh/config, and give the alias here.',
  );
}
