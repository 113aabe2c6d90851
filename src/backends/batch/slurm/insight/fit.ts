import { someOf } from '../../../../model/diagnosis.ts';
import { countOf, formatBytes } from '../../../../text/format.ts';
import { countGpus, type Node, type Partition } from './layout.ts';

/** What a job asks for. GPUs, CPUs and memory are for each node. */
export interface Request {
  nodes: number;
  timeSeconds?: number;
  gpus?: { type?: string; count: number };
  cpus?: number;
  memoryBytes?: number;
  account?: string;
  hasReservation?: boolean;
}

/** A limit that the request breaks, and the change that would keep it. */
export interface Obstacle {
  fact: string;
  fix: string;
}

/** Why a partition can never take the request, whatever its load and health. */
export function obstacles(request: Request, partition: Partition): Obstacle[] {
  const { name, maxSeconds, minNodes, allowedAccounts, deniedAccounts, nodes } = partition;
  const { timeSeconds = 0, account } = request;
  const found: Obstacle[] = [];
  if (maxSeconds && timeSeconds > maxSeconds) {
    found.push({
      fact: `The partition ${name} allows ${timeLimit(maxSeconds)}, and the job asks for ${timeLimit(timeSeconds)}.`,
      fix: `Ask for --time ${timeLimit(maxSeconds)} or less.`,
    });
  }
  if (account && (deniedAccounts.includes(account) || allowedAccounts?.includes(account) === false))
    found.push({ fact: `The partition ${name} does not list the account ${account}.`, fix: 'Use another --account.' });
  if (request.nodes < minNodes) {
    found.push({
      fact: `The partition ${name} takes jobs of ${countOf(minNodes, 'node')} or more.`,
      fix: `Ask for --nodes ${minNodes} or more.`,
    });
  }
  const fitting = nodes.filter((node) => fits(request, node)).length;
  if (!fitting) return [...found, ...shortages(request, partition)];
  const most = Math.min(fitting, partition.maxNodes ?? fitting);
  if (request.nodes > most) {
    found.push({
      fact: `The partition ${name} can give such a job ${countOf(most, 'node')}, and it asks for ${request.nodes}.`,
      fix: `Ask for --nodes ${most}${most > 1 ? ' or fewer' : ''}.`,
    });
  }
  return found;
}

/** Why a partition that could take the request cannot start it until an administrator acts. */
export function outage(request: Request, { name, state, nodes }: Partition): string | undefined {
  if (state === 'down' || state === 'inactive') return `The partition ${name} is ${state}.`;
  const fitting = nodes.filter((node) => fits(request, node));
  const out = fitting.filter((node) => !node.inService && !(request.hasReservation && node.state === 'reserved'));
  if (!out.length || fitting.length - out.length >= request.nodes) return undefined;
  const described = out.map((node) => `${node.name} is ${node.state}${node.reason ? ` (${node.reason})` : ''}`);
  const share = out.length === fitting.length ? 'No node' : 'Not enough nodes';
  return `${share} of ${name} that could run it ${out.length === fitting.length ? 'is' : 'are'} in service: ${someOf(described)}.`;
}

/** Whether enough of its nodes have the GPUs free. Jobs that wait for them may still come first. */
export function hasGpusFree(request: Request, { nodes }: Partition): boolean {
  const { gpus } = request;
  if (!gpus) return false;
  const ready = nodes.filter((node) => fits(request, node) && countGpus([node], gpus.type).free >= gpus.count);
  return ready.length >= request.nodes;
}

function fits({ gpus, cpus = 0, memoryBytes = 0 }: Request, node: Node): boolean {
  return (
    countGpus([node], gpus?.type).total >= (gpus?.count ?? 0) && node.cpus >= cpus && node.memoryBytes >= memoryBytes
  );
}

function shortages({ gpus, cpus = 0, memoryBytes = 0 }: Request, { name, nodes }: Partition): Obstacle[] {
  if (!nodes.length) return [{ fact: `The partition ${name} has no nodes.`, fix: 'Use another --queue.' }];
  const most = (amountOf: (node: Node) => number): number => Math.max(...nodes.map(amountOf));
  const tooMuch = (has: string, wants: string | number, fix: string): Obstacle => ({
    fact: `A node of ${name} has ${has} at most, and the job asks for ${wants} on each.`,
    fix,
  });
  const found: Obstacle[] = [];
  const mostGpus = most((node) => countGpus([node], gpus?.type).total);
  if (gpus && !mostGpus) {
    const types = [...new Set(nodes.flatMap((node) => node.gpus.map(({ type }) => type)))];
    found.push({
      fact: `The partition ${name} has no ${gpuNoun(gpus.type)}s.`,
      fix: types.length ? `Ask for a type that it has: ${someOf(types)}.` : 'Use a --queue that has GPUs.',
    });
  } else if (gpus && gpus.count > mostGpus) {
    const fix = `Ask for --gpus ${mostGpus} or fewer, and for more --nodes if need be.`;
    found.push(tooMuch(countOf(mostGpus, gpuNoun(gpus.type)), gpus.count, fix));
  }
  const [mostCpus, mostMemory] = [most((node) => node.cpus), most((node) => node.memoryBytes)];
  if (cpus > mostCpus) found.push(tooMuch(countOf(mostCpus, 'CPU'), cpus, `Ask for --cpus ${mostCpus} or fewer.`));
  if (memoryBytes > mostMemory)
    found.push(tooMuch(`${formatBytes(mostMemory)} of memory`, formatBytes(memoryBytes), 'Ask for less --memory.'));
  if (found.length) return found;
  return [
    { fact: `No one node of ${name} has all of the GPUs, CPUs and memory.`, fix: 'Ask for less of one of them.' },
  ];
}

/** In full, since a request may be over a limit of days by minutes. */
export function timeLimit(seconds: number): string {
  const minutes = Math.ceil(seconds / 60);
  const parts = { d: Math.floor(minutes / 1440), h: Math.floor(minutes / 60) % 24, m: minutes % 60 };
  return Object.entries(parts)
    .map(([unit, amount]) => (amount ? `${amount}${unit}` : ''))
    .join('');
}

export function gpuNoun(type: string | undefined): string {
  return type ? `${type} GPU` : 'GPU';
}
