import { folderDisks } from '../../folder/disks.ts';
import type { Disks } from '../../handoff/disks.ts';
import { choose } from './choose.ts';
import type { Fleet } from './fleet.ts';

/** Machines need not share a disk, so a job gets its machine before its files are staged. */
export function fleetDisks(fleet: Fleet): Disks {
  return {
    rootsOf: (run, signal) => folderDisks(fleet.of(run).machine.root).rootsOf(run, signal),
    async rootFor(job, watcher) {
      if (!fleet.find(job)) fleet.assign(job, (await choose(fleet, job, watcher))[0]);
      return folderDisks(fleet.of(job).machine.root).rootFor(job, watcher);
    },
    async unstage(job, signal) {
      // A discarded entrant's machine is forgotten.
      const members = [fleet.find(job) ?? fleet.all].flat();
      await Promise.all(members.map(({ machine }) => folderDisks(machine.root).unstage(job, signal)));
      fleet.forget(job);
    },
  };
}
