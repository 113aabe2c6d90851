import type { Run } from '../../../model/run.ts';
import { isFinal } from '../../../model/status.ts';
import { isSweep, takeBackWith, takenBackTasks } from '../../../model/tasks.ts';
import type { Observation } from '../../backend.ts';
import type { SweepControl } from '../launcher.ts';
import type { Site } from '../site.ts';
import { dequeueIndexes } from './dequeue.ts';
import { tellLaterPods } from './skip-list.ts';

/** By default a sweep is an Indexed Job. */
export function controlAt(site: Site): SweepControl {
  return (
    site.launcher.sweeps ?? {
      async skip({ id }, tasks) {
        const job = await site.namespace.getJob(id);
        if (job) await tellLaterPods(site.namespace, job, { skip: `${[tasks].flat().join('\n')}\n` });
        return job !== undefined;
      },
      takeBack: async (...call) => (await import('./take-back.ts')).takeBackIndexes(site, ...call),
      dequeue: (sweep, taken) => dequeueIndexes(site.namespace, sweep, taken),
    }
  );
}

export function takeBack(site: Site, sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]> {
  const control = controlAt(site);
  return takeBackWith(sweep, tasks, async (asked) => {
    const taken = await control.takeBack(sweep, asked, signal);
    if (taken.length) await control.dequeue(sweep, new Set([...taken, ...takenBackTasks(sweep)]));
    return taken;
  });
}

/** A sweep is over once the tasks that it has kept are. Before that end is told, its others leave the queue. */
export function withDequeueing(site: Site, known: Run, seen: Observation): Observation {
  if (!isSweep(known) || isFinal(known.status.state)) return seen;
  const hasLeftovers = ({ status }: Observation): boolean =>
    isFinal(status.state) && Boolean(status.tasks?.some(({ isTakenBack }) => isTakenBack));
  const { repair } = seen;
  if (!repair && !hasLeftovers(seen)) return seen;
  const run = async (): Promise<Observation | undefined> => {
    const after = repair ? await repair.run() : seen;
    const sweep = { ...known, status: after?.status ?? known.status };
    if (after && hasLeftovers(after)) await controlAt(site).dequeue(sweep, new Set(takenBackTasks(sweep)));
    return after;
  };
  if (repair) return { ...seen, repair: { ...repair, run } };
  return { status: known.status, placement: seen.placement, repair: { what: 'leave the queue', run } };
}
