import { Input } from '../text/input.ts';
import { unknownKey } from '../text/readers.ts';
import { isJobKey, JOB_KEYS, type JobKeyName, type JobValue, jobKeysIn } from './job-keys.ts';
import type { Scope } from './key.ts';

export interface Setting<T> {
  value: T;
  input: Input;
  /** It comes from `[defaults]` or a cluster's table, and so was not written with this job in mind. */
  inherited: boolean;
}

/** The checked job keys of one table, of the variables, or of the flags. In a list of layers, later ones win. */
export type Layer = { [Key in JobKeyName]?: Setting<JobValue<Key>> } & {
  /** Keys that hold only for a job on several nodes. */
  multi_node?: Layer;
  /** Of an earlier job's parameters, the keys that were written with `+`. */
  addedKeys?: string[];
};

export const AS_SUBMITTED = 'The job as it was submitted';
const MULTI_NODE = 'multi_node';

/** Reads a table's job keys. The caller reads `otherKeys`; any further key is refused. */
export function readLayer(entries: Map<string, Input>, scope: Scope, otherKeys: string[] = []): Layer {
  const allowed = jobKeysIn(scope);
  const inherited = scope === 'defaults' || scope === 'cluster';
  const layer: Record<string, Setting<unknown> | Layer> = {};
  for (const [name, input] of entries) {
    const key = allowed.find((candidate) => candidate === name);
    if (key) layer[key] = { value: JOB_KEYS[key].read(input), input, inherited };
    else if (name === MULTI_NODE) layer[name] = readMultiNode(input, inherited);
    else if (isJobKey(name)) throw input.refuse('This key cannot stand here.', 'Move it to [jobs.NAME].');
    else if (!otherKeys.includes(name)) throw unknownKey(name, input, [...allowed, MULTI_NODE, ...otherKeys]);
  }
  return layer as Layer;
}

function readMultiNode(input: Input, inherited: boolean): Layer {
  const layer = readLayer(input.entries(), inherited ? 'cluster' : 'on_cluster');
  const early = layer.params ?? layer.sweep ?? layer.samples ?? layer.sample_seed ?? layer.template;
  // A template takes its number of nodes from the parameters.
  if (early) throw early.input.refuse('This key cannot depend on the number of nodes.', 'Move it to [jobs.NAME].');
  return layer;
}

/** A setting from an earlier job's record. */
export function stored<T>(value: T): undefined extends T ? Setting<NonNullable<T>> | undefined : Setting<T>;
export function stored(value: unknown): Setting<unknown> | undefined {
  const input = new Input(value, { folder: '', env: {}, describe: () => AS_SUBMITTED });
  return value === undefined ? undefined : { value, input, inherited: false };
}

/** Each layer, followed by its keys for several nodes. */
export function withMultiNode(layers: Layer[]): Layer[] {
  return layers.flatMap((layer) => (layer.multi_node ? [layer, layer.multi_node] : [layer]));
}

/** The setting that wins. */
export function latest<Key extends JobKeyName>(layers: Layer[], key: Key): Layer[Key] | undefined {
  return layers.findLast((layer) => layer[key])?.[key];
}

/** Each item once, or `undefined` if there is none. */
export function gathered<T>(items: T[]): T[] | undefined {
  return items.length ? [...new Set(items)] : undefined;
}
