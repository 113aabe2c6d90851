import type { Cluster } from '../model/cluster.ts';
import type { Limits } from '../model/spec.ts';
import type { Config } from './config.ts';
import { resolveExperiment } from './experiment.ts';
import { type Layer, latest, withMultiNode } from './layers.ts';
import { isArrayOption } from './params/array.ts';
import { resolvePod } from './pod-keys.ts';
import { formatOption } from './sbatch/options.ts';
import { withoutOverridden } from './sbatch/precedence.ts';
import { resolveVariables } from './variables.ts';

const DEFAULT_LIMITS: Limits = { uploadBytes: 1024 ** 3, uploadFiles: 200_000, pullBytes: 1024 ** 3 };

export interface Stack {
  inherited: Layer[];
  /** A script's directives rank above what every job inherits, and below what was asked of this one. */
  script: Layer;
  own: Layer[];
}

/** The layers that hold, weakest first, and their sbatch options: the script's, and the others'. `--array` makes a sweep instead. */
export function rankLayers(cluster: Cluster, stack: Stack) {
  const spreads = asksForSeveralNodes(cluster, [...stack.inherited, stack.script, ...stack.own]);
  const inherited = spreads ? withMultiNode(stack.inherited) : stack.inherited;
  const own = spreads ? withMultiNode(stack.own) : stack.own;
  const layers = withoutOverridden([...inherited, stack.script, ...own]);
  const passed = layers.map(({ sbatch }) => ({
    sbatch: sbatch && { ...sbatch, value: sbatch.value.filter((option) => !isArrayOption(option)) },
  }));
  return {
    layers,
    directives: sbatchWords(passed.slice(inherited.length, inherited.length + 1)),
    sbatch: sbatchWords(passed.toSpliced(inherited.length, 1)),
  };
}

/** The fields of a spec that follow from the layers alone, and the secrets. It reads the env files. */
export function resolveSettings(layers: Layer[], cluster: Cluster, config: Config) {
  return {
    gpus: latest(layers, 'gpus')?.value,
    nodes: latest(layers, 'nodes')?.value,
    cpus: latest(layers, 'cpus')?.value,
    memoryBytes: latest(layers, 'memory')?.value,
    timeSeconds: latest(layers, 'time')?.value,
    queue: latest(layers, 'queue')?.value,
    account: latest(layers, 'account')?.value,
    image: latest(layers, 'image')?.value,
    binds: gathered(layers.flatMap(({ binds }) => binds?.value ?? [])),
    containerOptions: latest(layers, 'container_options')?.value,
    ports: latest(layers, 'port')?.value,
    secretsFrom: gathered(layers.flatMap(({ secrets_from }) => secrets_from?.value ?? [])),
    priority: latest(layers, 'priority')?.value,
    retries: latest(layers, 'retries')?.value,
    ...resolveExperiment(layers, cluster),
    gateSeconds: latest(layers, 'gate_time')?.value,
    pod: resolvePod(layers),
    ...resolveVariables(layers, config),
    setup: latest(layers, 'setup')?.value,
    requireClean: latest(layers, 'require_clean')?.value ?? false,
    limits: resolveLimits(layers),
  };
}

export function resolveLimits(layers: Layer[]): Limits {
  return {
    uploadBytes: latest(layers, 'max_upload')?.value ?? DEFAULT_LIMITS.uploadBytes,
    uploadFiles: latest(layers, 'max_upload_files')?.value ?? DEFAULT_LIMITS.uploadFiles,
    pullBytes: latest(layers, 'max_pull')?.value ?? DEFAULT_LIMITS.pullBytes,
  };
}

export function sbatchWords(layers: Layer[]): string[] {
  return layers.flatMap(({ sbatch }) => sbatch?.value ?? []).map(formatOption);
}

function gathered(words: string[]): string[] | undefined {
  return words.length ? [...new Set(words)] : undefined;
}

/** On Slurm, a script's directive or an sbatch option can ask for them too. */
function asksForSeveralNodes(cluster: Cluster, stacked: Layer[]): boolean {
  const layers = withoutOverridden(stacked);
  const options = cluster.type === 'slurm' ? sbatchWords(layers) : [];
  return (latest(layers, 'nodes')?.value ?? 1) > 1 || options.some((word) => /^--nodes=(?!1(-1)?$)/.test(word));
}
