import { usageError } from '../errors.ts';
import { LOCAL, resolveCluster } from './clusters.ts';
import { noSuchJob } from './command.ts';
import type { Config, JobTable } from './config.ts';
import { type Layer, latest } from './layers.ts';
import { ALL, parsePlace } from './on.ts';
import { type JobRequest, layerFromRequest, layerFromVariables } from './request.ts';
import { requireTrust } from './trust/store.ts';

export interface Targets {
  names: string[];
  /** Under `all`: the clusters that are configured, and switched off. */
  switchedOff?: string[];
}

/** Where a job is to race, or `undefined` if it goes to one target. */
export function resolveTargets(config: Config, request: JobRequest): Targets | undefined {
  const { on, flags } = ownLayers(config, request);
  // A race would take the refusal for one cluster's, and go on without it.
  requireTrustedSetup(config, request.job);
  if (on?.value[0] !== ALL) {
    if (on && on.value.length > 1) return { names: on.value };
    if (!flags.gate_time) return undefined;
    throw flags.gate_time.input.refuse('This has no effect without a race.', 'Name several clusters with --on.');
  }
  const remote = config.clusterNames.filter((name) => name !== LOCAL);
  const switchedOff = remote.filter((name) => !config.clusters.get(name)?.isEnabled);
  const names = remote.filter((name) => !switchedOff.includes(name));
  if (names.length) return { names, switchedOff };
  throw remote.length
    ? on.input.refuse('Every cluster is switched off.', 'Take enabled = false out of one, or name it.')
    : on.input.refuse('No cluster is configured.', 'Add one with `sortie init HOST`.');
}

/** A project's `setup` and `prepare` need no trust to run with its own command, which can do as much. With another they do. */
export function requireTrustedSetup(config: Config, job: string | undefined): void {
  if (config.guards && !config.guards.ownJobs.some((name) => name === job)) requireTrust(config.guards, config);
}

/** Chooses the cluster, and lists the layers that apply on it, weakest first. */
export function stackLayers(config: Config, request: JobRequest) {
  const { tables, variables, flags, on } = ownLayers(config, request);
  const stack = stackOn(config, on, { defaults: config.defaults, tables, last: [variables, flags] });
  return { ...stack, tables, variables, flags };
}

/** Puts a job's layers around those of the cluster that `on` names. `last` are those that beat every file. */
export function stackOn(
  config: Config,
  on: Layer['on'],
  { defaults, tables, last }: { defaults: Layer[]; tables: JobTable[]; last: Layer[] },
) {
  const name = oneTarget(on);
  const target = parsePlace(name);
  const { queue, account } = target;
  const resolve = () => resolveCluster(config, target.cluster);
  const cluster = on ? on.input.blame(resolve) : resolve();
  const overrides = [...new Set([cluster.name, name])].flatMap((key) =>
    tables.flatMap(({ onCluster }) => onCluster.get(key) ?? []),
  );
  const part: Layer[] = queue || account ? [layerFromRequest(config, { queue, account })] : [];
  const inherited = [...defaults, ...(config.clusters.get(cluster.name)?.layers ?? [])];
  const own = [...tables.map(({ layer }) => layer), ...overrides, ...last, ...part];
  return { cluster, inherited, own, target: on && target };
}

export function oneTarget(on: Layer['on']): string {
  const [name = LOCAL, ...others] = on?.value ?? [];
  if (others.length || name === ALL) throw usageError('This works on one cluster at a time.', 'Name one with --on.');
  return name;
}

function ownLayers(config: Config, request: JobRequest) {
  const tables = request.job === undefined ? [] : config.jobs.get(request.job);
  if (!tables) throw noSuchJob(config, String(request.job));
  const variables = layerFromVariables(config);
  const flags = layerFromRequest(config, request);
  const on = latest([...config.defaults, ...tables.map(({ layer }) => layer), variables, flags], 'on');
  return { tables, variables, flags, on };
}
