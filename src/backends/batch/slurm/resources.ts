import { usageError } from '../../../errors.ts';
import type { SlurmCluster } from '../../../model/cluster.ts';
import { askedPerNode, rankLayout, sbatchOption, taskOption } from '../../../model/ranks.ts';
import type { JobSpec } from '../../../model/spec.ts';

const MIB = 1024 ** 2;

export function resourceOptions(cluster: SlurmCluster, spec: JobSpec): string[] {
  const isScript = spec.command.kind === 'script';
  const option = (name: string, value: string | number | undefined): string[] => (value ? [`--${name}=${value}`] : []);
  // Without a node count, Slurm may spread a total of GPUs over several.
  const isOneNode = (spec.gpus && cluster.gpuFlag === 'gpus' && !isScript) || askedPerNode(spec);
  const ofNodes = sbatchOption({ cluster, spec }, 'nodes');
  const nodes = spec.nodes ?? (isOneNode && !ofNodes ? 1 : undefined);
  const hasSeveralNodes = !isScript && (ofNodes ? ofNodes.value !== '1' : (nodes ?? 1) > 1);
  const perNode = askedPerNode(spec) ?? (hasSeveralNodes && !taskOption({ cluster, spec }) ? 1 : undefined);
  return [
    ...option('partition', spec.queue),
    ...option('account', spec.account),
    ...option('nodes', nodes),
    ...option('ntasks-per-node', perNode),
    ...option('cpus-per-task', cpusPerTask(spec)),
    ...option('time', spec.timeSeconds && slurmTime(spec.timeSeconds)),
    ...gpuOptions(cluster, spec),
    ...memoryOptions(cluster, spec),
  ];
}

/** `cpus` is for a node, so its ranks share them. */
export function cpusPerTask(spec: JobSpec): number | undefined {
  return spec.cpus && Math.ceil(spec.cpus / (askedPerNode(spec) ?? 1));
}

function gpuOptions(cluster: SlurmCluster, spec: JobSpec): string[] {
  const { name, gpuFlag, gpuTypes } = cluster;
  const { gpus } = spec;
  if (!gpus) return [];
  if (!Number.isInteger(gpus.count)) throw usageError(`${name} gives out whole GPUs only.`, 'Ask for 1.');
  const type = gpus.type && (Object.hasOwn(gpuTypes, gpus.type) ? gpuTypes[gpus.type] : gpus.type);
  const typed = (count: number): string => (type ? `${type}:${count}` : `${count}`);
  switch (gpuFlag) {
    case 'gres':
      return [`--gres=gpu:${typed(gpus.count)}`];
    case 'gpus': {
      const nodes = spec.nodes ?? Number(sbatchOption({ cluster, spec }, 'nodes')?.value ?? 1);
      // A total alone may be dealt out unevenly. A range of nodes has no total.
      const even = nodes === 1 ? [] : [`--gpus-per-node=${typed(gpus.count)}`];
      return nodes ? [`--gpus=${typed(gpus.count * nodes)}`, ...even] : even;
    }
    case 'gpus-per-node':
      return [`--gpus-per-node=${typed(gpus.count)}`];
    case 'constraint':
      return [`--gres=gpu:${gpus.count}`, ...(type ? [`--constraint=${type}`] : [])];
  }
}

function memoryOptions(cluster: SlurmCluster, spec: JobSpec): string[] {
  const { name, memoryFlag } = cluster;
  const { memoryBytes, gpus } = spec;
  if (!memoryBytes || memoryFlag === 'none') return [];
  if (memoryFlag === 'mem-per-gpu' && !gpus) {
    throw usageError(`${name} gives memory per GPU, and the job has none.`, 'Add --gpus, or leave out --memory.');
  }
  const cpus = (cpusPerTask(spec) ?? 1) * (rankLayout({ cluster, spec }).perNode ?? 1);
  const shares = memoryFlag === 'mem-per-cpu' ? cpus : memoryFlag === 'mem-per-gpu' ? (gpus?.count ?? 1) : 1;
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
