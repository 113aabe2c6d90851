import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { LOCAL, resolveCluster } from './clusters.ts';
import { noSuchJob } from './command.ts';
import type { Config, JobTable } from './config.ts';
import { type Layer, latest } from './layers.ts';
import { ALL, type Place, parsePlace } from './on.ts';
import { type JobRequest, layerFromRequest, layerFromVariables } from './request.ts';
import { requireTrust } from './trust/store.ts';

export interface Targets {
  names: string[];
  /** Under `all`: the clusters that are configured, and switched off. */
  switchedOff?: string[];
}

/** One place, with what it adds to a job. */
export interface Site {
  cluster: Cluster;
  /** As `--on` has it. */
  place: string;
  /** The cluster's tables, which every job inherits. */
  layers: Layer[];
  /** The queue and account in `place`, which beat the flags. */
  part: Layer;
}

/** Where a job is to race, or `undefined` if it goes to one target. */
export function resolveTargets(config: Config, request: JobRequest): Targets | undefined {
  const { on, flags } = ownLayers(config, request);
  // A race would take the refusal for one cluster's, and go on without it.
  requireTrustedSetup(config, request.job);
  return targetsOf(config, { ...flags, on });
}

/** The same by these flags alone. */
export function targetsOf(config: Config, { on, ...flags }: Layer): Targets | undefined {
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
  const site = siteOf(config, on);
  const { cluster, place, part } = site;
  const inherited = [...config.defaults, ...site.layers];
  const own = [...tablesOn(tables, cluster.name, place), variables, flags, part];
  return { cluster, site, inherited, own, target: on && parsePlace(place), tables, variables, flags };
}

export function siteOf(config: Config, on: Layer['on']): Site {
  const target = parsePlace(oneTarget(on));
  const resolve = () => resolveCluster(config, target.cluster);
  const cluster = on ? on.input.blame(resolve) : resolve();
  const layers = config.clusters.get(cluster.name)?.layers ?? [];
  return { cluster, place: target.name, layers, part: partOf(config, target) };
}

export function partOf(config: Config, { queue, account }: Place): Layer {
  return layerFromRequest(config, { queue, account });
}

/** A job's tables, and then their overrides for a cluster and for a part of it. */
export function tablesOn(tables: JobTable[], cluster: string, place: string): Layer[] {
  const overrides = [...new Set([cluster, place])].flatMap((key) =>
    tables.flatMap(({ onCluster }) => onCluster.get(key) ?? []),
  );
  return [...tables.map(({ layer }) => layer), ...overrides];
}

/** The word that names the sweep of a job's `for_each`. */
export function forEachOf(config: Config, request: JobRequest): string | undefined {
  const { tables, flags } = ownLayers(config, request);
  return latest([...tables.map(({ layer }) => layer), flags], 'for_each')?.value;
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
