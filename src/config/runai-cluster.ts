import { usageError } from '../errors.ts';
import type { RunaiCluster } from '../model/runai-cluster.ts';
import type { Input } from '../text/input.ts';
import { label, listOf, localFile, oneOf, parsed, text, yesOrNo } from '../text/readers.ts';
import { parseDuration } from '../text/units.ts';
import type { ClusterKeys } from './cluster-keys.ts';
import { byGpuType, podCluster } from './kubernetes-cluster.ts';
import { poolName } from './pod-readers.ts';

const pools = listOf((input) => poolName(input));

export function runaiCluster(name: string, keys: ClusterKeys): RunaiCluster {
  const project = keys.latest('project', projectName);
  if (!project) throw usageError(`[clusters.${name}] names no project.`, 'Add project = "NAME", as Run:ai has it.');
  const common = podCluster(name, keys);
  const scheduler = keys.latest('scheduler', oneOf('runai', 'kai')) ?? 'runai';
  const command = keys.latest('command', (input) => (text(input).includes('/') ? localFile(input) : label(input)));
  const gpuPools = byGpuType(keys, 'gpu_pools', pools);
  return {
    ...common,
    type: 'runai',
    // Each query starts a program, and goes to a control plane.
    pollSeconds: keys.latest('poll', parsed(parseDuration)) ?? 5,
    namespace: common.namespace ?? (scheduler === 'runai' ? `runai-${project}` : undefined),
    queues: {},
    gpuSelectors: {},
    runai: {
      project,
      scheduler,
      route: keys.latest('route', oneOf('cli', 'api')) ?? (scheduler === 'kai' ? 'api' : command ? 'cli' : undefined),
      command: command ?? 'runai',
      usesApi: keys.latest('use_api', yesOrNo) ?? (common.kubeconfig || common.context ? true : undefined),
      gpuPools,
      preemptiblePools: keys.latest('preemptible_pools', pools) ?? [],
      nodePoolLabel: keys.latest('node_pool_label', label),
    },
  };
}

function projectName(input: Input): string {
  const name = label(input);
  if (/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(name)) return name;
  throw input.refuse(
    `${JSON.stringify(name)} is not a project's name.`,
    'It has lower-case letters, digits and dashes.',
  );
}
