import type { SlurmCluster } from '../../job/cluster.ts';
import { usageError } from '../../job/errors.ts';
import type { JobSpec } from '../../job/spec.ts';

const MIB = 1024 ** 2;

export function resourceOptions(cluster: SlurmCluster, spec: JobSpec): string[] {
  const isScript = spec.command.kind === 'script';
  const option = (name: string, value: string | number | undefined): string[] => (value ? [`--${name}=${value}`] : []);
  // Without a node count, Slurm may spread a total of GPUs over several.
  const nodes = spec.nodes ?? (spec.gpus && cluster.gpuFlag === 'gpus' && !isScript ? 1 : undefined);
  return [
    ...option('partition', spec.queue),
    ...option('account', spec.account),
    ...option('nodes', nodes),
    ...option('ntasks-per-node', !isScript && (nodes ?? 1) > 1 ? 1 : undefined),
    ...option('cpus-per-task', spec.cpus && Math.ceil(spec.cpus)),
    ...option('time', spec.timeSeconds && slurmTime(spec.timeSeconds)),
    ...gpuOptions(cluster, spec),
    ...memoryOptions(cluster, spec),
  ];
}

function gpuOptions({ name, gpuFlag, gpuTypes }: SlurmCluster, { gpus, nodes = 1 }: JobSpec): string[] {
  if (!gpus) return [];
  if (!Number.isInteger(gpus.count)) throw usageError(`${name} gives out whole GPUs only.`, 'Ask for 1.');
  const type = gpus.type && (Object.hasOwn(gpuTypes, gpus.type) ? gpuTypes[gpus.type] : gpus.type);
  const typed = (count: number): string => (type ? `${type}:${count}` : `${count}`);
  switch (gpuFlag) {
    case 'gres':
      return [`--gres=gpu:${typed(gpus.count)}`];
    case 'gpus':
      return [`--gpus=${typed(gpus.count * nodes)}`];
    case 'gpus-per-node':
      return [`--gpus-per-node=${typed(gpus.count)}`];
    case 'constraint':
      return [`--gres=gpu:${gpus.count}`, ...(type ? [`--constraint=${type}`] : [])];
  }
}

function memoryOptions({ name, memoryFlag }: SlurmCluster, { memoryBytes, cpus = 1, gpus }: JobSpec): string[] {
  if (!memoryBytes || memoryFlag === 'none') return [];
  if (memoryFlag === 'mem-per-gpu' && !gpus) {
    throw usageError(`${name} gives memory per GPU, and the job has none.`, 'Add --gpus, or leave out --memory.');
  }
  const shares = memoryFlag === 'mem-per-cpu' ? Math.ceil(cpus) : memoryFlag === 'mem-per-gpu' ? (gpus?.count ?? 1) : 1;
  return [`--${memoryFlag}=${Math.ceil(memoryBytes / shares / MIB)}M`];
}

/** Only the last `--gres` counts, so a site's local disk would otherwise displace the GPUs. */
export function mergeGres(options: string[]): string[] {
  const isGres = (word: string): boolean => word.startsWith('--gres=');
  const entries = options.filter(isGres).flatMap((word) => word.slice('--gres='.length).split(','));
  if (options.filter(isGres).length < 2) return options;
  const latest = new Map(entries.map((entry) => [entry.split(':')[0], entry]));
  return [...options.filter((word) => !isGres(word)), `--gres=${[...latest.values()].join(',')}`];
}

export function slurmTime(seconds: number): string {
  const minutes = Math.ceil(seconds / 60);
  const two = (value: number): string => String(value).padStart(2, '0');
  return `${Math.floor(minutes / 1440)}-${two(Math.floor(minutes / 60) % 24)}:${two(minutes % 60)}:00`;
}
