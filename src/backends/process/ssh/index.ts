import type { SshCluster } from '../../../model/cluster.ts';
import type { Backend, Surroundings } from '../../backend.ts';
import { openMember } from './backend.ts';
import { Fleet } from './fleet.ts';
import { fleetBackend } from './several.ts';

export function open(cluster: SshCluster, surroundings: Surroundings): Backend {
  const [first = '', ...others] = cluster.ssh;
  return others.length ? fleetBackend(new Fleet(cluster, surroundings)) : openMember(cluster, first, surroundings);
}
