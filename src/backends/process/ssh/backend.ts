import type { SshCluster } from '../../../model/cluster.ts';
import type { Backend, Surroundings } from '../../backend.ts';
import { backendOf } from '../backend.ts';
import type { Machine } from '../machine.ts';
import { placeOn } from './discover.ts';
import { checkHost, sshMachine } from './machine.ts';
import { countOwnJobs } from './own-jobs.ts';

export type Member = Backend & { machine: Machine };

/** One of a cluster's machines. */
export function openMember(cluster: SshCluster, alias: string, surroundings: Surroundings): Member {
  const machine = sshMachine(cluster, alias, surroundings);
  const { scheduler, insight, ...parts } = backendOf(machine);
  return {
    ...parts,
    machine,
    scheduler: { ...scheduler, discover: async (signal) => placeOn(machine, await scheduler.discover(signal), signal) },
    insight: {
      ...insight,
      async capacity(signal) {
        const [capacity, jobs] = await Promise.all([insight.capacity(signal), countOwnJobs(machine.root, signal)]);
        return { ...capacity, jobs };
      },
      check: async (signal) => [...(await insight.check(signal)), ...(await checkHost(machine.root, signal))],
    },
  };
}
