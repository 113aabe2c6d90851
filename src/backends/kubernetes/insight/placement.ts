import type { Diagnosis } from '../../../model/diagnosis.ts';
import { countOf, formatBytes } from '../../../text/format.ts';
import { conditionOf, type KubeEvent } from '../objects.ts';
import { amountOf, type KubeNode, requestedBy, type SizedPod } from './objects.ts';

/** What the user changes to ask for less of a resource. */
export function flagFor(resource: string, gpuResource: string): string {
  if (resource === gpuResource) return '--gpus';
  return resource === 'cpu' ? '--cpus' : resource === 'memory' ? '--memory' : `${resource} under resources`;
}

/** For a pod that no node takes. The scheduler has the same words for nodes that are full and nodes that are too small. */
export function ofUnscheduled(
  pod: SizedPod,
  events: KubeEvent[],
  nodes: KubeNode[] | undefined,
  gpuResource: string,
): Diagnosis {
  const { reason, message = '' } = conditionOf(pod, 'PodScheduled', 'False') ?? {};
  if (events.some((event) => event.reason === 'TriggeredScaleUp'))
    return { outlook: 'yes', facts: ['The cluster is adding a node for it.'], advice: [] };
  if (reason === 'SchedulingGated')
    return { outlook: 'unknown', facts: ['A controller holds its pod back from the scheduler.'], advice: [] };

  const selector = Object.entries(pod.spec?.nodeSelector ?? {});
  const matching = nodes?.filter(({ metadata }) => selector.every(([key, value]) => metadata.labels?.[key] === value));
  const lacking = [
    ...new Set([...message.matchAll(/Insufficient ([\w./-]*\w)/g)].map(([, resource = '']) => resource)),
  ];
  const flags = (resources: string[]): string => resources.map((each) => flagFor(each, gpuResource)).join(' and ');
  if (!lacking.length) {
    if (!/didn't match|untolerated taint|were unschedulable/.test(message))
      return { outlook: 'unknown', facts: [], advice: [] };
    const labels = selector.map(([key, value]) => `${key}=${value}`).join(', ');
    return {
      outlook: 'blocked',
      facts: [`No node is open to it, busy or not.${labels && ` It asks for one with ${labels}.`}`],
      advice: ['Check its GPU type, node_selector and tolerations, or ask the administrators about the nodes.'],
    };
  }
  const words = (resource: string, amount: number): string => {
    if (resource === gpuResource || resource === 'cpu') return countOf(amount, resource === 'cpu' ? 'CPU' : 'GPU');
    return `${/memory|storage|hugepages/.test(resource) ? formatBytes(amount) : amount} of ${resource}`;
  };
  const needs = lacking.map((resource) => words(resource, requestedBy(pod, resource))).join(' and ');
  if (!matching?.length) {
    return {
      outlook: 'unknown',
      facts: [`No node has ${needs} free. You may not list nodes, so whether any is that large is not known.`],
      advice: [`If no node is that large, it never starts: lower ${flags(lacking)}.`],
    };
  }
  const offered = (node: KubeNode, resource: string): number => amountOf(node.status?.allocatable?.[resource]);
  const isEnough = (node: KubeNode, resource: string): boolean => offered(node, resource) >= requestedBy(pod, resource);
  if (matching.some((node) => lacking.every((resource) => isEnough(node, resource)))) {
    return {
      outlook: 'yes',
      facts: [`It needs ${needs} on one node. There are nodes that large, and other pods are using them.`],
      advice: [`To start sooner, lower ${flags(lacking)}.`],
    };
  }
  const tooMuch = lacking.filter((resource) => !matching.some((node) => isEnough(node, resource)));
  const most = (resource: string): string =>
    words(resource, Math.max(...matching.map((node) => offered(node, resource))));
  return {
    outlook: 'no',
    facts: [
      `It needs ${needs} on one node, and ${tooMuch.length ? `the largest has ${tooMuch.map(most).join(' and ')}` : 'none has all that'}.`,
    ],
    advice: [`Lower ${flags(tooMuch.length ? tooMuch : lacking)}.`],
  };
}
