import { usageError } from '../../errors.ts';
import { type ClusterReport, clusters, type NodeLoad, SortieError } from '../../index.ts';
import { sum } from '../../model/capacity.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { isVerbose } from './settings.ts';
import { siteOf } from './site.ts';
import type { Variables } from './variables.ts';

/** A list of every pod of a large cluster takes a while. */
const TIMEOUT_SECONDS = 60;

/** The port spells `gpusLabel` in its own way. */
export async function bqstat(
  { screen, options }: Invocation,
  _variables: Variables,
  gpusLabel = 'GPUS:',
): Promise<Outcome> {
  const queues = await see(options, 'clusterQueues', "Kueue's queues");
  for (const { name, admitted, pending, reserving, totalGpus, strategy } of queues) {
    const counts = `admitted: ${admitted} pending: ${pending} reserved: ${reserving}`;
    screen.print(`${name}\t ${counts} ${gpusLabel}${totalGpus ?? '?'} ${strategy ?? '?'}\n`);
  }
  if (!queues.length) screen.say('There are no queues.');
  if (queues.some(({ totalGpus }) => totalGpus === null))
    screen.say("You may not list ClusterQueues, so the counts are only this namespace's.");
  return { exitCode: 0, value: queues };
}

export async function bps({ args, screen, options }: Invocation, variables: Variables): Promise<Outcome> {
  const showsIdle = isVerbose(variables);
  const names = variables.text('GPU_NODES')?.match(/\S+/g) ?? args;
  const seen = await see(options, 'nodes', 'pods');
  const nodes = names.length ? names.map((name) => nodeNamed(seen, name)) : seen;
  for (const { name, usedGpus, pods } of nodes) {
    const holders = pods.map((pod) => `${pod.namespace}/${pod.name}`).join(' ');
    if (holders) screen.print(`${name}: BUSY ${sum(pods.map(({ gpus }) => gpus))} ${holders}\n`);
    else if (showsIdle) screen.print(`${name}: ${usedGpus === null ? 'UNKNOWN' : 'FREE'}\n`);
  }
  if (!seen.length) screen.say("No GPU is seen in use. You may lack the right to list other namespaces' pods.");
  else if (seen.some(({ usedGpus }) => usedGpus === null))
    screen.say("You may not list other namespaces' pods, so these are only this namespace's.");
  return { exitCode: 0, value: nodes };
}

function nodeNamed(seen: NodeLoad[], name: string): NodeLoad {
  const node = seen.find((each) => each.name === name);
  if (node) return node;
  const seesNodes = seen.some(({ totalGpus }) => totalGpus !== null);
  if (!seesNodes) return { name, totalGpus: null, usedGpus: null, pods: [] };
  throw usageError(`There is no node ${name} with GPUs.`, '`VERBOSE=1 bps` lists them.');
}

async function see<Part extends 'clusterQueues' | 'nodes'>(
  options: Invocation['options'],
  part: Part,
  what: string,
): Promise<NonNullable<ClusterReport[Part]>> {
  const site = siteOf(options);
  const [report] = await clusters([site.cluster], { ...site.options, timeoutSeconds: TIMEOUT_SECONDS });
  const { error, type, [part]: seen } = report as ClusterReport;
  if (error) throw new SortieError(error.kind, error.message, error.hint);
  if (seen) return seen;
  if (type !== 'kubernetes') throw usageError(`${site.cluster} is not a Kubernetes cluster.`, 'Use: sortie clusters');
  throw new SortieError('cluster', `You may not list ${what}.`, "Ask the cluster's administrators for read access.");
}
