import type { KeptLayer, KeptValue, Origin } from '../model/origin.ts';
import { Input } from '../text/input.ts';
import type { Location } from '../text/toml-locator.ts';
import type { Config, JobTable } from './config.ts';
import { type Layer, readLayer, type Setting } from './layers.ts';
import { parseOptions } from './sbatch/options.ts';
import { sbatchWords } from './settings.ts';

/** The spec has these for good, or a rerun does not take them over. */
const NOT_KEPT = [
  'run',
  'script',
  'template',
  'params',
  'sweep',
  'hydra',
  'name',
  'native_name',
  'on',
  'key',
  'after',
  'after_any',
  'sync',
  'needs',
  'inputs',
];
const WHERE = 'The job as it was submitted';

export interface JobLayers {
  defaults: Layer[];
  script: Layer;
  tables: JobTable[];
  variables: Layer;
  flags: Layer;
}

/** All of a job's layers but the cluster's table, as they were written. Secrets are there only by name or path. */
export function keepOrigin({ defaults, script, tables, variables, flags }: JobLayers): Origin {
  const overrides = tables.flatMap(({ onCluster }) => [...onCluster]);
  const { queue, account, time } = script;
  const directives = { queue: queue?.value, account: account?.value, timeSeconds: time?.value };
  return {
    defaults: defaults.flatMap(keepLayer),
    script: script.sbatch && { ...directives, options: sbatchWords([script]) },
    tables: tables.flatMap(({ layer }) => keepLayer(layer)),
    onCluster: overrides.flatMap(([place, layer]) => keepLayer(layer).map((kept) => ({ place, ...kept }))),
    variables: keepLayer(variables)[0],
    flags: keepLayer(flags)[0],
  };
}

export function restoreOrigin(origin: Origin, { env }: Config): JobLayers & { changes: Layer[] } {
  const describe = (path: string[]) => `${WHERE}: ${path.join('.')}`;
  const restore = (kept: KeptLayer | undefined, scope: 'defaults' | 'job' = 'job'): Layer => {
    if (!kept) return {};
    const [value, location] = restoreValue({ table: kept.keys });
    return readLayer(new Input(value, { folder: kept.folder, env, describe }, location).entries(), scope);
  };
  const { queue, account, timeSeconds, options = [] } = origin.script ?? {};
  return {
    defaults: origin.defaults.map((kept) => restore(kept, 'defaults')),
    script: { queue: stored(queue), account: stored(account), time: stored(timeSeconds), ...sbatchLayer(options) },
    tables: [
      ...origin.tables.map((kept) => ({ layer: restore(kept), onCluster: new Map() })),
      ...origin.onCluster.map((kept) => ({ layer: {}, onCluster: new Map([[kept.place, restore(kept)]]) })),
    ],
    variables: restore(origin.variables),
    flags: restore(origin.flags),
    changes: (origin.changes ?? []).map((kept) => restore(kept)),
  };
}

export function withChanges(origin: Origin, changes: Layer): Origin {
  const kept = [...(origin.changes ?? []), ...keepLayer(changes)];
  return { ...origin, changes: kept.length ? kept : undefined };
}

/** A layer of a spec's sbatch options. */
export function sbatchLayer(words: string[]): Layer {
  return { sbatch: stored(parseOptions(words)) };
}

function stored<T>(value: T | undefined): Setting<T> | undefined {
  const input = new Input(value, { folder: '', env: {}, describe: () => WHERE });
  return value === undefined ? undefined : { value, input, inherited: false };
}

function keepLayer({ multi_node: multiNode, ...layer }: Layer): KeptLayer[] {
  const settings = Object.entries(layer).filter(([key]) => !NOT_KEPT.includes(key));
  const keys = settings.map(([key, { input }]): [string, KeptValue] => [key, keepValue(input)]);
  const [inner] = multiNode ? keepLayer(multiNode) : [];
  if (inner) keys.push(['multi_node', { table: inner.keys }]);
  const folder = settings[0]?.[1].input.source.folder ?? inner?.folder;
  return folder === undefined ? [] : [{ folder, keys }];
}

function keepValue(input: Input): KeptValue {
  const { value } = input;
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  if (Array.isArray(value)) return input.items().map(keepValue);
  if (input.isTable) return { table: [...input.entries()].map(([key, child]) => [key, keepValue(child)]) };
  const written = input.written ?? String(value);
  if (typeof value !== 'number' || !Number.isFinite(value)) return written;
  return written === String(value) ? value : { number: value, written };
}

function restoreValue(kept: KeptValue): [value: unknown, location: Location] {
  const leaf = (written: string): Location => ({ line: 0, written, children: new Map() });
  if (typeof kept !== 'object' || kept === null) return [kept, leaf(String(kept))];
  if ('number' in kept) return [kept.number, leaf(kept.written)];
  const entries = Array.isArray(kept) ? [...kept.entries()] : kept.table;
  const children = entries.map(([key, child]) => [String(key), ...restoreValue(child)] as const);
  const value = Array.isArray(kept)
    ? children.map(([, item]) => item)
    : Object.fromEntries(children.map(([key, child]) => [key, child]));
  return [value, { line: 0, children: new Map(children.map(([key, , location]) => [key, location])) }];
}
