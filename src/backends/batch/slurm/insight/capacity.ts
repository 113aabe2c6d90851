import { type Capacity, type JobCounts, type QueueLoad, sum, sumByType } from '../../../../model/capacity.ts';
import { countOf } from '../../../../text/format.ts';
import { type Section, sectionNamed } from '../../../../transport/shell.ts';
import { isWaiting } from '../states.ts';
import { countGpus, parseLayout } from './layout.ts';

/** Jobs that are alike. */
interface Load {
  count: number;
  waits: boolean;
  partitions: string[];
  user: string;
}

/** Reads the reply to `ask_layout` and `ask_load`. A hidden partition counts only while the user has a job in it. */
export function readCapacity(reply: Section[]): Capacity {
  const layout = parseLayout(reply);
  const loads = parseLoads(sectionNamed(reply, 'load')?.text ?? '');
  const me = sectionNamed(reply, 'user')?.words[0];
  const own = loads.filter(({ user }) => user === me);
  const partitions = layout.partitions.filter(
    ({ name, isOffered }) => isOffered || own.some((load) => load.partitions.includes(name)),
  );
  const nodes = [...new Set(partitions.flatMap((partition) => partition.nodes))];
  const reachable = new Set(partitions.flatMap((partition) => (partition.state === 'up' ? partition.nodes : [])));
  const gpus = nodes.flatMap((node) =>
    node.gpus.map(({ type, total, used }) => ({
      type,
      total,
      free: node.inService && reachable.has(node) ? total - used : 0,
    })),
  );
  const queues = partitions.map(({ name, state, maxSeconds, nodes: members }): QueueLoad => {
    const { used, free, total } = countGpus(members);
    return {
      name,
      open: state === 'up',
      ...countJobs(loads.filter((load) => load.partitions.includes(name))),
      maxSeconds: maxSeconds ?? null,
      usedGpus: used,
      freeGpus: state === 'up' ? free : 0,
      totalGpus: total,
    };
  });
  const out = nodes.filter(({ inService }) => !inService).length;
  const notes = [
    ...(out ? [`Down, drained or reserved: ${out} of ${countOf(nodes.length, 'node')}.`] : []),
    ...(layout.hidesJobs ? ["The site hides other users' jobs, so the queues show only yours."] : []),
  ];
  return { gpus: sumByType(gpus), queues, jobs: countJobs(own), notes };
}

function parseLoads(text: string): Load[] {
  return [...text.matchAll(/^ *(\d+) (\w+)\|([^|\n]*)\|(.*)$/gm)].map(
    ([, count, state = '', list = '', user = '']) => ({
      count: Number(count),
      waits: isWaiting(state),
      partitions: list.split(','),
      user,
    }),
  );
}

function countJobs(loads: Load[]): JobCounts {
  const total = (waits: boolean): number => sum(loads.filter((load) => load.waits === waits).map(({ count }) => count));
  return { running: total(false), waiting: total(true) };
}
