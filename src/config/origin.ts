import type { KeptLayer, KeptValue, Origin } from '../model/origin.ts';
import { Input } from '../text/input.ts';
import type { Location } from '../text/toml-locator.ts';
import type { ChosenCommand } from './command.ts';
import type { Config, JobTable } from './config.ts';
import type { Scope } from './key.ts';
import { AS_SUBMITTED, type Layer, readLayer, stored } from './layers.ts';
import { holdsDeferred } from './params/deferred.ts';
import type { ResolvedParams } from './params/resolve.ts';
import { parseOptions } from './sbatch/options.ts';
import { sbatchWords } from './settings.ts';
import type { Site } from './stack.ts';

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
  'from',
  'for_each',
  'samples',
  'sample_seed',
  'output_dir',
];

export interface JobLayers {
  defaults: Layer[];
  script: Layer;
  tables: JobTable[];
  variables: Layer;
  flags: Layer;
}

/** All of a job's layers, as they were written. Secrets are there only by name or path. */
export function keepOrigin({ defaults, script, tables, variables, flags }: JobLayers, site: Site): Origin {
  const overrides = tables.flatMap(({ onCluster }) => [...onCluster]);
  return {
    defaults: defaults.flatMap(keepLayer),
    site: keepSite(site),
    script: keepScript(script),
    tables: tables.flatMap(({ layer }) => keepLayer(layer)),
    onCluster: overrides.flatMap(([place, layer]) => keepLayer(layer).map((kept) => ({ place, ...kept }))),
    variables: keepLayer(variables)[0],
    flags: keepLayer(flags)[0],
  };
}

export function keepSite({ place, layers, part }: Site): Origin['site'] {
  return { place, tables: layers.flatMap(keepLayer), part: keepLayer(part)[0] };
}

export function keepScript(script: Layer = {}): Origin['script'] {
  const { queue, account, time, sbatch } = script;
  return (
    sbatch && { queue: queue?.value, account: account?.value, timeSeconds: time?.value, options: sbatchWords([script]) }
  );
}

/** What a rerun needs in order to change the parameters, and cannot tell from the spec. */
export function keepParams(
  written: ChosenCommand,
  { unsettled, overrides, addedKeys }: ResolvedParams,
): Pick<Origin, 'params' | 'addedKeys' | 'beforeHydra'> {
  const isTelling = unsettled.samples || holdsDeferred(unsettled.json ?? '');
  return { params: isTelling ? unsettled : undefined, addedKeys, beforeHydra: overrides && wordsOf(written) };
}

function wordsOf(command: ChosenCommand): Origin['beforeHydra'] {
  if (command.kind === 'script') return { text: command.text, args: command.args };
  return command.kind === 'argv' ? { argv: command.argv } : { line: command.line };
}

export function restoreOrigin(origin: Origin, { env }: Config): JobLayers & { changes: Layer[] } {
  const restore = (kept: KeptLayer | undefined): Layer => restoreLayer(kept, 'job', env);
  const { queue, account, timeSeconds, options = [] } = origin.script ?? {};
  return {
    defaults: origin.defaults.map((kept) => restoreLayer(kept, 'defaults', env)),
    script: { queue: stored(queue), account: stored(account), time: stored(timeSeconds), ...sbatchLayer(options) },
    tables: [
      ...origin.tables.map((kept) => ({ layer: restore(kept), onCluster: new Map() })),
      ...origin.onCluster.map((kept) => ({ layer: {}, onCluster: new Map([[kept.place, restore(kept)]]) })),
    ],
    variables: restore(origin.variables),
    flags: restore(origin.flags),
    changes: (origin.changes ?? []).map(restore),
  };
}

export function restoreSite(
  { place, tables, part }: NonNullable<Origin['site']>,
  { env }: Config,
): Omit<Site, 'cluster'> {
  return {
    place,
    layers: tables.map((kept) => restoreLayer(kept, 'cluster', env)),
    part: restoreLayer(part, 'job', env),
  };
}

function restoreLayer(kept: KeptLayer | undefined, scope: Scope, env: NodeJS.ProcessEnv): Layer {
  if (!kept) return {};
  const describe = (path: string[]) => `${AS_SUBMITTED}: ${path.join('.')}`;
  // Older releases kept more.
  const [value, location] = restoreValue({ table: kept.keys.filter(([key]) => !NOT_KEPT.includes(key)) });
  return readLayer(new Input(value, { folder: kept.folder, env, describe }, location).entries(), scope);
}

export function withChanges(origin: Origin, changes: Layer): Origin {
  const kept = [...(origin.changes ?? []), ...keepLayer(changes)];
  return { ...origin, changes: kept.length ? kept : undefined };
}

/** A layer of a spec's sbatch options. */
export function sbatchLayer(words: string[]): Layer {
  return { sbatch: stored(parseOptions(words)) };
}

function keepLayer({ multi_node: multiNode, addedKeys: _added, ...layer }: Layer): KeptLayer[] {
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
