import { type LoadPlan, workloadName } from '../../../model/load-plan.ts';
import { nodeCount } from '../../../model/ranks.ts';
import { ID_LABEL, PULL_CONTAINER } from '../objects.ts';
import { isTable, type Json, mergePatch } from '../pod-spec.ts';

export const LOAD_LABEL = 'sortie/load';
const OWN_VOLUMES = ['sortie-in', 'sortie-pod'];

/** A job's manifest with `sleep` in place of the runner, and nothing that needs the job's Secrets. */
export function sleeperFrom(manifest: Json, seconds: number): Json {
  const withoutOwn = (list: unknown): Json[] =>
    ((list ?? []) as Json[]).filter(({ name }) => !OWN_VOLUMES.includes(String(name)));
  // As the container's first process, a bare `sleep` would ignore TERM.
  const command = ['sh', '-c', `trap exit TERM; sleep ${seconds} & wait`];
  return rewrite(manifest, (value) => {
    if (!isTable(value)) return value;
    if (isTable(value.labels)) return { ...value, labels: { ...value.labels, [ID_LABEL]: undefined } };
    if (!Array.isArray(value.containers)) return value;
    const containers = value.containers.map((each: Json) => ({
      ...each,
      command,
      args: undefined,
      volumeMounts: withoutOwn(each.volumeMounts),
    }));
    // It would add to the time that is measured.
    const initContainers = (value.initContainers as Json[] | undefined)?.filter(({ name }) => name !== PULL_CONTAINER);
    return { ...value, containers, initContainers, volumes: withoutOwn(value.volumes), subdomain: undefined };
  }) as Json;
}

/** One workload's object. Placeholders are filled in parsed strings, so a value cannot change the structure. */
export function objectFor(model: Json, plan: LoadPlan, namespace: string, index: number): Json {
  const name = workloadName(plan, index);
  const { spec } = plan.job;
  const values: Json = {
    name,
    namespace,
    index,
    gpus: spec.gpus?.count ?? 0,
    nodes: nodeCount(spec),
    workers: nodeCount(spec) - 1,
  };
  const fill = (value: unknown): unknown => {
    if (typeof value !== 'string') return value;
    const number = /^\{\{ *(\w+) *\| *number *\}\}$/.exec(value)?.[1];
    if (number && typeof values[number] === 'number') return values[number];
    return value.replace(/\{\{ *(\w+) *\}\}/g, (whole, key) =>
      Object.hasOwn(values, key) ? String(values[key]) : whole,
    );
  };
  const { workload } = plan;
  const filled =
    workload.kind !== 'manifest'
      ? model
      : workload.nameMark
        ? JSON.parse(JSON.stringify(model).replaceAll(JSON.stringify(workload.nameMark).slice(1, -1), name))
        : rewrite(model, fill);
  return mergePatch(filled, {
    metadata: { name, generateName: undefined, namespace, labels: { [LOAD_LABEL]: plan.id } },
  }) as Json;
}

function rewrite(value: unknown, change: (value: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => rewrite(item, change));
  return change(
    isTable(value)
      ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, rewrite(inner, change)]))
      : value,
  );
}
