import { sumByType } from '../../model/capacity.ts';
import type { Insight } from '../backend.ts';
import { describeDisk, diskFindings } from '../folder/disk.ts';
import { missingPathsOn } from '../folder/paths.ts';
import type { Machine } from './machine.ts';
import { diagnose, queuesOf } from './queue.ts';
import { listOf, objectionTo, survey } from './survey.ts';

export function insightOf(machine: Machine): Insight {
  return {
    async check(signal) {
      const [disk, { devices }] = await Promise.all([describeDisk(machine.root, signal), survey(machine, signal)]);
      return [...diskFindings(disk, false), { subject: 'gpus', level: 'ok', message: listOf(devices) }];
    },
    objections: async ({ spec }, signal) => [objectionTo(spec, await survey(machine, signal)) ?? []].flat(),
    missingPaths: (_job, paths, signal) => missingPathsOn(machine.root, paths, signal),
    diagnose: (job, signal) => diagnose(machine, job, signal),
    async capacity(signal) {
      const seen = await survey(machine, signal);
      const counts = seen.devices.map(({ name, user }) => ({ type: name, free: user ? 0 : 1, total: 1 }));
      return { gpus: sumByType(counts), queues: queuesOf(seen), notes: [] };
    },
  };
}
