import { usageError } from '../../errors.ts';
import type { Bounds } from '../../model/kubernetes-cluster.ts';
import type { JobSpec } from '../../model/spec.ts';
import { formatBytes } from '../../text/format.ts';
import { type Amounts, amountOf } from './insight/objects.ts';
import type { Namespace } from './namespace.ts';
import type { Json } from './pod-spec.ts';
import type { KubeCluster } from './traits.ts';

/** Fits containers to the namespace's LimitRanges. The server takes any Job, and refuses only its pods. */

const MIB = 1024 ** 2;

export interface LimitRange {
  spec: { limits: { type: string; min?: Amounts; max?: Amounts; default?: Amounts; maxLimitRequestRatio?: Amounts }[] };
}

export async function readBounds(namespace: Namespace, signal?: AbortSignal): Promise<KubeCluster['bounds']> {
  return boundsOf((await namespace.listIfAllowed<LimitRange>('limitranges', {}, signal)) ?? []);
}

/** A job's pod has one container, so the bounds of a pod are that container's too. */
export function boundsOf(ranges: LimitRange[]): KubeCluster['bounds'] {
  const bounds: Record<string, Bounds> = {};
  const narrow = (key: keyof Bounds, amounts: Amounts = {}): void => {
    for (const [resource, text] of Object.entries(amounts)) {
      const amount = amountOf(text);
      const tighter = (key === 'min' ? Math.max : Math.min)(amount, bounds[resource]?.[key] ?? amount);
      bounds[resource] = { ...bounds[resource], [key]: tighter };
    }
  };
  for (const limit of ranges.flatMap(({ spec }) => spec.limits)) {
    if (limit.type !== 'Container' && limit.type !== 'Pod') continue;
    narrow('min', limit.min);
    narrow('max', limit.max);
    narrow('defaultLimit', limit.default);
    narrow('ratio', limit.maxLimitRequestRatio);
  }
  return Object.keys(bounds).length ? bounds : undefined;
}

/** The limits of a job's container. A request has none of its own, unless the namespace's would not do for it. */
export function limitsOf(
  cluster: KubeCluster,
  { cpus, memoryBytes, gpus, pod }: JobSpec,
): { cpus?: number; memoryBytes?: number } {
  const { bounds = {}, gpuResource } = cluster;
  const further = Object.entries(pod?.resources ?? {}).map(([resource, text]) => [resource, amountOf(text)]);
  const requests = { cpu: cpus, memory: memoryBytes, [gpuResource]: gpus?.count, ...Object.fromEntries(further) };
  for (const [resource, amount] of Object.entries<number | undefined>(requests))
    if (amount) refuseOutOfBounds(cluster, resource, amount);
  const needsLimit = (request: number, { defaultLimit, max, ratio }: Bounds = {}): boolean =>
    defaultLimit === undefined
      ? max !== undefined || ratio !== undefined
      : defaultLimit < request || defaultLimit > request * (ratio ?? Number.POSITIVE_INFINITY);
  const limitsMemory = pod?.limitsMemory !== false || (memoryBytes && needsLimit(memoryBytes, bounds.memory));
  return {
    cpus: cpus && needsLimit(cpus, bounds.cpu) ? cpus : undefined,
    memoryBytes: limitsMemory ? memoryBytes : undefined,
  };
}

function refuseOutOfBounds({ name, bounds, gpuResource }: KubeCluster, resource: string, amount: number): void {
  const { min = 0, max = amount } = bounds?.[resource] ?? {};
  if (amount >= min && amount <= max) return;
  const words = (each: number): string => (/memory|storage/.test(resource) ? formatBytes(each) : String(each));
  const key = { cpu: '--cpus', memory: '--memory', [gpuResource]: '--gpus' }[resource] ?? 'it in resources';
  throw usageError(
    `A LimitRange on ${name} allows a pod ${amount < min ? `no less than ${words(min)}` : `at most ${words(max)}`} of ${resource}, and the job asks for ${words(amount)}.`,
    `${amount < min ? 'Raise' : 'Lower'} ${key}.`,
  );
}

/** For a container of sortie's own. With limits, as a ResourceQuota may demand them. */
export function helperResources({ bounds }: KubeCluster): Json {
  const within = (request: number, limit: number, { min = 0, max = Number.POSITIVE_INFINITY, ratio }: Bounds = {}) => {
    const most = Math.min(Math.max(limit, min), max);
    return { request: Math.min(Math.max(request, min, ratio ? most / ratio : 0), most), limit: most };
  };
  const cores = (amount: number): string => (Number.isInteger(amount) ? `${amount}` : `${Math.ceil(amount * 1000)}m`);
  const bytes = (amount: number): string => (amount % MIB ? `${Math.ceil(amount)}` : `${amount / MIB}Mi`);
  const [cpu, memory] = [within(0.01, 1, bounds?.cpu), within(32 * MIB, 512 * MIB, bounds?.memory)];
  return {
    requests: { cpu: cores(cpu.request), memory: bytes(memory.request) },
    limits: { cpu: cores(cpu.limit), memory: bytes(memory.limit) },
  };
}
