import { loadHostProbe } from '../backends/index.ts';
import { isSshDestination } from '../config/cluster-types.ts';
import { type HostType, knownHostType, noteHostType } from '../config/host-types.ts';
import { type Config, isConfigured, resolveCluster } from '../config/index.ts';
import { parsePlace } from '../config/on.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Context } from './context.ts';

/** Asks an ssh host whether it is a Slurm cluster or a plain machine. In doubt, it counts as Slurm. */
export async function identify(context: Context, name: string, ssh: string, sshConfig?: string): Promise<HostType> {
  const { identifyHost } = await loadHostProbe();
  const { home } = context.places;
  const prompting = { allowed: context.mayPrompt, login: context.options.login };
  const surroundings = { home, env: context.env, prompting, onNote: (note: string) => context.note(note) };
  const type = await identifyHost({ name, ssh, sshConfig }, surroundings, context.signal);
  if (!sshConfig && type !== knownHostType(home, ssh)) noteHostType(home, ssh, type);
  return type ?? 'slurm';
}

/**
 * Whether this cluster is a host with no table that must be asked. One that was a plain machine is asked each time, as it may have
 * become a login node. On one that was Slurm, the worst is an error.
 */
export function needsIdentifying(config: Config, cluster: Cluster): boolean {
  const { name, type } = cluster;
  if (isConfigured(config, name) || (type !== 'slurm' && type !== 'ssh')) return false;
  // A rerun's cluster may be from a table that has since been removed.
  if (String(cluster.ssh) !== name || cluster.sshConfig) return false;
  return type === 'ssh' || knownHostType(config.home, name) !== 'slurm';
}

/** For a race, which settles the request for all of its places first. A host that fails here fails again as an entrant. */
export async function identifyTargets(context: Context, config: Config, places: string[]): Promise<void> {
  if (context.options.changesNothing) return;
  const names = new Set(places.map((place) => parsePlace(place).cluster));
  const hosts = [...names].filter(
    (name) => isSshDestination(name) && needsIdentifying(config, resolveCluster(config, name)),
  );
  await Promise.allSettled(hosts.map((host) => identify(context, host, host)));
}
