import type { JobSpec } from '../../model/spec.ts';
import { realPathIfAny } from '../../system/local-paths.ts';
import { type Layer, stored } from '../layers.ts';
import { type JobLayers, sbatchLayer } from '../origin.ts';
import { layersOfPod } from '../pod-keys.ts';

/**
 * Layers that give a spec's settings again, on its own cluster.
 * They serve for a record that lacks its cluster's table: one that is adopted, or from an older release.
 */
export function layersOfSpec(spec: JobSpec): JobLayers {
  const { command, requeue, checks, limits, sweep } = spec;
  const { declared = {}, directives = [] } = command.kind === 'script' ? command : {};
  const unlessDeclared = <Field extends 'queue' | 'account' | 'timeSeconds'>(field: Field) =>
    stored(spec[field] === declared[field] ? undefined : spec[field]);
  const ifHeld = <Field extends 'queue' | 'account' | 'timeSeconds'>(field: Field) =>
    stored(spec[field] === declared[field] ? spec[field] : undefined);
  const settings: Layer = {
    gpus: spec.gpus && stored(spec.gpus),
    nodes: stored(spec.nodes),
    cpus: stored(spec.cpus),
    memory: stored(spec.memoryBytes),
    time: unlessDeclared('timeSeconds'),
    queue: unlessDeclared('queue'),
    account: unlessDeclared('account'),
    image: stored(spec.image),
    binds: stored(spec.binds),
    container_options: stored(spec.containerOptions),
    port: stored(spec.ports),
    secrets_from: stored(spec.secretsFrom),
    priority: stored(spec.priority),
    retries: stored(spec.retries),
    requeue: requeue && stored(true),
    max_attempts: stored(requeue?.mostAttempts),
    warn_signal: stored(requeue?.warnSignal),
    warn_before: stored(requeue?.warnSeconds),
    max_parallel: stored(sweep?.maxParallel),
    task_folder: stored(sweep?.taskFolder),
    params_schema: stored(checks?.schemaFile),
    must_exist: stored(checks?.mustExist?.map((path) => () => path)),
    confirm: stored(checks?.confirm),
    confirm_above: stored(checks?.confirmAboveGpuHours),
    on_pull: stored(spec.onPull),
    gate_time: stored(spec.gateSeconds),
    ...sbatchLayer([...spec.sbatch, ...(sweep?.array ? [`--array=${sweep.array.ids}`] : [])]),
    ...variablesOf(spec),
    links: stored(new Map(Object.entries(spec.links).map(([name, target]) => [name, () => target]))),
    setup: stored(spec.setup),
    prepare: stored(spec.prepare),
    outputs: stored(spec.outputs),
    checkpoint: stored(spec.checkpoint),
    upload_ignored: stored(spec.uploadIgnored),
    require_clean: stored(spec.requireClean),
    max_upload: stored(limits.uploadBytes),
    max_upload_files: stored(limits.uploadFiles),
    max_pull: stored(limits.pullBytes),
  };
  const envOf = (isTyped: boolean): Layer['env'] =>
    stored(new Map(plainVariables(spec).filter(([name]) => Boolean(spec.typedNames?.includes(name)) === isTyped)));
  const layers = [...layersOfPod(spec.pod), { ...settings, env: envOf(false) }];
  return {
    defaults: [],
    script: {
      queue: ifHeld('queue'),
      account: ifHeld('account'),
      time: ifHeld('timeSeconds'),
      ...sbatchLayer(directives),
    },
    tables: layers.map((layer) => ({ layer, onCluster: new Map() })),
    variables: {},
    flags: { env: envOf(true) },
  };
}

/** `null` passes on the value that one has here. */
function plainVariables({ env, secretNames, secretSources }: JobSpec): [string, string | null][] {
  const passedOn = secretNames.filter((name) => secretSources?.[name]?.passedOn);
  return [...Object.entries(env), ...passedOn.map((name): [string, null] => [name, null])];
}

function variablesOf({ paths, envFiles, secretNames, secretSources }: JobSpec): Layer {
  const sources = secretNames.map((name) => ({ name, ...(secretSources?.[name] ?? { lookUp: true }) }));
  const rank = (file: string): number => envFiles.indexOf(realPathIfAny(file));
  const files = [...new Set(sources.flatMap(({ envFile }) => envFile ?? []))];
  return {
    env_file: stored(files.sort((one, other) => rank(one) - rank(other))),
    secrets: stored(sources.flatMap(({ name, lookUp }) => (lookUp ? name : []))),
    secret_files: stored(new Map(sources.flatMap(({ name, file }) => (file ? [[name, file] as const] : [])))),
    paths: stored(new Map(Object.entries(paths))),
  };
}
