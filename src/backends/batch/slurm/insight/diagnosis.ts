import type { SlurmCluster } from '../../../../model/cluster.ts';
import { adviceOnQueues, type Diagnosis, someOf } from '../../../../model/diagnosis.ts';
import type { Run } from '../../../../model/run.ts';
import type { JobSpec } from '../../../../model/spec.ts';
import { firstUnsent, isSent } from '../../../../model/tasks.ts';
import { countOf } from '../../../../text/format.ts';
import { type Section, sectionNamed } from '../../../../transport/shell.ts';
import { AT_A_LIMIT } from '../answers.ts';
import { COMPETES, meaningOf } from '../reasons.ts';
import { gpuNoun, hasGpusFree, obstacles, outage, type Request, timeLimit } from './fit.ts';
import { countGpus, type Layout, type Partition, parseLayout, UNTYPED } from './layout.ts';
import { type Pending, parsePending, pendingIds, positionIn } from './line.ts';

type Known = Pick<Run, 'spec' | 'status' | 'placement' | 'task' | 'takenBack'>;

/** Reads the reply to `ask_layout` and `ask_line`. */
export function readDiagnosis(cluster: SlurmCluster, job: Known, reply: Section[]): Diagnosis {
  const textOf = (name: string): string => sectionNamed(reply, name)?.text ?? '';
  const layout = parseLayout(reply);
  const asked = requestOf(cluster, job.spec);
  if (job.status.state !== 'queued') return ofRefusal(asked, job.spec.queue, layout);
  const { nativeId = '', arrays, unsentBecause } = job.placement ?? {};
  // Only this sweep's arrays, or this task's, were asked for. A task that was requeued waits under an id of its own.
  const sent = arrays?.map((array) => array.nativeId) ?? [nativeId.split('_')[0] as string];
  const ids = job.spec.sweep ? [...sent, ...pendingIds(textOf('own'))] : sent;
  const pending = parsePending(textOf('own'), ...ids);
  if (pending) return ofWait(asked, pending, layout, textOf('line'));
  if (job.task === undefined ? firstUnsent(job) === undefined : isSent(job, job.task))
    return { outlook: 'unknown', facts: ['It has just left the queue.'], advice: [] };
  const outlook = !unsentBecause || AT_A_LIMIT.test(unsentBecause) ? 'yes' : 'unknown';
  return { outlook, facts: ['It is sent from this machine, as soon as Slurm takes more tasks.'], advice: [] };
}

function requestOf({ gpuFlag, gpuTypes, memoryFlag }: SlurmCluster, spec: JobSpec): Request {
  const { nodes = 1, timeSeconds, cpus, account, gpus } = spec;
  // As a constraint, the type is a feature of the node, and not the name of its GPUs.
  const named = gpuFlag === 'constraint' ? undefined : gpus?.type;
  const type = named && Object.hasOwn(gpuTypes, named) ? gpuTypes[named] : named;
  const memoryBytes = memoryFlag === 'none' ? undefined : spec.memoryBytes;
  return { nodes, timeSeconds, cpus, memoryBytes, account, gpus: gpus && { type, count: gpus.count } };
}

function ofRefusal(request: Request, queue: string | undefined, { partitions }: Layout): Diagnosis {
  const names = queue?.split(',');
  const missing = names?.find((wanted) => !partitions.some(({ name }) => name === wanted));
  if (missing !== undefined) {
    const offered = partitions.filter(({ isOffered }) => isOffered).map(({ name }) => name);
    return { outlook: 'no', facts: [`There is no partition ${missing}.`], advice: adviceOnQueues(missing, offered) };
  }
  const own = partitions.filter(({ name, isDefault }) => names?.includes(name) ?? isDefault);
  const broken = own.flatMap((partition) => obstacles(request, partition));
  const closed = own.filter(({ state }) => state === 'drain' || state === 'inactive');
  const facts = [
    ...closed.map(
      ({ name, state }) =>
        `The partition ${name} is ${state === 'drain' ? 'drained' : state}, so it takes no new jobs.`,
    ),
    ...broken.map(({ fact }) => fact),
  ];
  const advice = facts.length ? [...broken.map(({ fix }) => fix), ...elsewhere(request, own, partitions)] : [];
  return { outlook: 'no', facts, advice };
}

function ofWait(asked: Request, pending: Pending, { partitions, hidesJobs }: Layout, line: string): Diagnosis {
  const { nativeId, reason, dependency } = pending;
  const meaning = meaningOf(reason);
  const own = partitions.filter(({ name }) => pending.partitions.includes(name));
  const request = asSlurmHasIt(asked, pending, own);
  const said: Diagnosis = {
    outlook: meaning.outlook,
    facts: dependency ? [`It depends on ${dependency}.`] : [],
    advice: meaning.advice ? [meaning.advice(nativeId)] : [],
  };
  const usable = own.filter((partition) => !obstacles(request, partition).length && !outage(request, partition));
  // Of several partitions, Slurm gives the reason of the one that it tried last.
  const hasAnother = own.length > 1 && usable.length > 0 && reason.startsWith('Partition');
  if (hasAnother) {
    said.outlook = 'yes';
    said.facts.push(
      `That is so of only some of its partitions. It can run in ${someOf(usable.map(({ name }) => name))}.`,
    );
  } else if (!usable.length && own.length) {
    // A QOS may lift a partition's limits, so they count only where Slurm does not say otherwise.
    const mayBeLimit = said.outlook === 'no' || said.outlook === 'blocked' || reason === 'None';
    const broken = mayBeLimit ? own.flatMap((partition) => obstacles(request, partition)) : [];
    const outages = own.flatMap((partition) => outage(request, partition) ?? []);
    if (broken.length || outages.length) {
      return {
        outlook: said.outlook === 'no' ? 'no' : broken.length && reason === 'None' ? 'unknown' : 'blocked',
        facts: [...said.facts, ...broken.map(({ fact }) => fact), ...outages],
        advice: [
          ...said.advice,
          ...broken.map(({ fix }) => fix),
          ...elsewhere(request, own, partitions),
          ...(outages.length ? ['The administrators can tell when it will be back.'] : []),
        ],
      };
    }
  }
  if (said.outlook === 'no' && !said.advice.length)
    said.advice.push(
      `Compare the request with the limits, on the cluster: scontrol show partition ${pending.partitions[0]}`,
    );
  if (said.outlook === 'no' || said.outlook === 'blocked') return said;

  const estimatedStart = pending.estimatedStart ? new Date(pending.estimatedStart * 1000).toISOString() : undefined;
  const [partition] = [...usable, ...own];
  if (!partition || !(COMPETES.test(reason) || hasAnother)) return { ...said, estimatedStart };
  return {
    // Slurm also says this of nodes that work, and that it keeps for another partition's job.
    outlook: reason.startsWith('Nodes required') ? 'yes' : said.outlook,
    facts: [
      ...said.facts,
      ...loadFacts(request, partition),
      ...(hidesJobs ? ["The site hides other users' jobs, so its place in the queue is not known."] : []),
    ],
    advice: [...said.advice, ...(reason === 'None' ? [] : sooner(request, partition, own, partitions))],
    position: hidesJobs ? undefined : positionIn(line, nativeId, partition.name),
    estimatedStart,
  };
}

function asSlurmHasIt(asked: Request, pending: Pending, own: Partition[]): Request {
  const { nodes, gpus, account, reservation, timeSeconds = 0 } = pending;
  // A job that names no limit gets its partition's, which says nothing of what another partition must allow.
  const isChosen = asked.timeSeconds || own.some(({ maxSeconds }) => maxSeconds && timeSeconds > maxSeconds);
  return {
    ...asked,
    nodes,
    account,
    timeSeconds: isChosen ? pending.timeSeconds : undefined,
    gpus: gpus ? { type: gpus.type === UNTYPED ? undefined : gpus.type, count: gpus.count } : asked.gpus,
    hasReservation: reservation !== undefined,
  };
}

function alternatives(request: Request, own: Partition[], all: Partition[]): Partition[] {
  return all.filter(
    (each) =>
      each.isOffered &&
      each.state === 'up' &&
      !own.includes(each) &&
      !obstacles(request, each).length &&
      !outage(request, each),
  );
}

function elsewhere(request: Request, own: Partition[], all: Partition[]): string[] {
  const others = alternatives(request, own, all).map(
    ({ name, maxSeconds }) => `${name}${maxSeconds ? ` (up to ${timeLimit(maxSeconds)})` : ''}`,
  );
  return [
    others.length
      ? `Another --queue would take it as it is: ${someOf(others)}.`
      : 'No other partition here can take it as it is.',
  ];
}

function loadFacts({ gpus, nodes }: Request, partition: Partition): string[] {
  if (!gpus) return [];
  const { free, total } = countGpus(partition.nodes, gpus.type);
  const needs = `${gpus.count} on ${nodes > 1 ? `each of ${nodes} nodes` : 'one node'}`;
  return [
    `The partition ${partition.name} has ${free} of ${countOf(total, gpuNoun(gpus.type))} free, and the job needs ${needs}.`,
  ];
}

function sooner(request: Request, partition: Partition, own: Partition[], all: Partition[]): string[] {
  const { gpus, nodes, timeSeconds } = request;
  const isShort = gpus && !hasGpusFree(request, partition);
  const freer = isShort ? alternatives(request, own, all).filter((each) => hasGpusFree(request, each)) : [];
  const mostFree = Math.max(0, ...partition.nodes.map((node) => countGpus([node], gpus?.type).free));
  return [
    ...(freer.length ? [`Another --queue has enough GPUs free now: ${someOf(freer.map(({ name }) => name))}.`] : []),
    ...(isShort && nodes === 1 && mostFree ? [`With --gpus ${mostFree} it would fit what is free now.`] : []),
    `${timeSeconds ? 'A shorter' : 'A short'} --time lets Slurm fit it into a gap ahead of other jobs.`,
  ];
}
