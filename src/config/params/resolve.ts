import { usageError } from '../../errors.ts';
import type { GivenParams, Parameters } from '../../model/params.ts';
import type { Sweep } from '../../model/sweep.ts';
import { JsonError, parseExactJson } from '../../text/exact-json.ts';
import { keyOf } from '../../text/hydra.ts';
import { Input } from '../../text/input.ts';
import {
  checkDepth,
  leavesOf,
  lookUp,
  overlap,
  type Table,
  toJson,
  type Value,
  withValue,
} from '../../text/param-tree.ts';
import { valueFromText } from '../../text/param-values.ts';
import { anyText } from '../../text/readers.ts';
import { gathered, type Layer, latest } from '../layers.ts';
import { asWritten, holdsDeferred } from './deferred.ts';
import { parseItem } from './hydra-syntax.ts';
import { parseAssignment } from './keys.ts';
import { KnownKeys } from './known-keys.ts';
import type { Override } from './overrides.ts';
import { noteOnRepeats, pointsOf } from './samples.ts';
import { checkNotInsideReference, mergedAsOmegaConf, settle } from './settle.ts';
import { resolveAxes } from './sweep.ts';

const VARIABLE_PREFIX = 'SORTIE_PARAM_';

export interface ParamsRequest {
  /** The job's own layers, of which `flags` is one. */
  own: Layer[];
  flags: Layer;
  set: string[] | undefined;
  env: NodeJS.ProcessEnv;
  /** The keys that the command's placeholders name. */
  placeholders: string[];
}

export interface ResolvedParams {
  /** Absent if nothing gave the job parameters or a sweep. */
  params?: Parameters;
  axes: Sweep['axes'];
  /** The same before references are resolved and samples are drawn. */
  unsettled: GivenParams;
  /** The keys that were written with `+`. */
  addedKeys?: string[];
  /** The keys that this request sweeps. `axes` also has those that refer to them. */
  swept: string[];
  /** The keys of `--set` that no placeholder names. */
  unplaced: string[];
  /** Under `hydra`, the keys that are to become arguments. */
  overrides?: Override[];
  notes: string[];
}

interface Assignment {
  input: Input;
  key: string;
  value: Value;
  mayAdd: boolean;
}

/** Later wins: the job's tables, `--params`, `SORTIE_PARAM_*`, `--set`. */
export function resolveParams({ own, flags, set, env, placeholders: written }: ParamsRequest): ResolvedParams {
  const notes: string[] = [];
  const forHydra = latest(own, 'hydra')?.value ?? false;
  const placeholders = written.map(keyOf);
  const mergeLayers = (base: Table, layers: Layer[]): Table =>
    layers
      .flatMap(({ params }) => params?.value ?? [])
      .reduce((table, read) => mergedAsOmegaConf(table, read(notes)), base);
  const tables = own.filter((layer) => layer !== flags);
  const ofJob = mergeLayers(new Map(), tables);
  let params = mergeLayers(ofJob, [flags]);
  const known = new KnownKeys(params, placeholders, forHydra);
  for (const key of own.flatMap(({ addedKeys }) => addedKeys ?? [])) known.add(key);
  const fromSet = readSet(set, forHydra);
  const assignments = [...readVariables(env, known.all), ...fromSet];
  // `--set` may pin a key that only the job's sweep has.
  const ofTables = fromSet.length ? tables.flatMap(({ sweep }) => sweep?.value ?? []) : [];
  const pinnable = ofTables.flatMap(({ input, read }) => input.blame(() => read([], forHydra)).keys);
  for (const assignment of assignments) {
    const { input, key, value, mayAdd } = assignment;
    input.blame(() => {
      checkDepth(key);
      checkNotInsideReference(params, key);
      for (const leaf of keysOf(assignment)) {
        if (mayAdd) known.add(leaf);
        else if (!pinnable.includes(leaf)) known.check(leaf, `write --set +${key}=VALUE`);
      }
    });
    params = withValue(params, key, value);
  }
  const pinned = fromSet.flatMap(keysOf);
  const { swept, ...given } = resolveAxes(own, { flags, params, known, pinned, placeholders, forHydra, notes });
  const points = pointsOf(given);
  if (given.samples) notes.push(...noteOnRepeats(points));
  const { params: settled, axes } = settle(params, points);
  const hasAny = assignments.length || axes.length || own.some((layer) => layer.params?.value.length);
  const isUnplaced = (key: string): boolean => !placeholders.some((other) => overlap(key, other));
  const varying = axes.flatMap(({ keys }) => keys);
  const overridden = forHydra ? keysWith(settled, varying).filter(isUnplaced) : undefined;
  return {
    params: hasAny ? { json: checkedJson(settled), changed: changes(ofJob, params, settled) } : undefined,
    axes,
    unsettled: { json: hasAny ? toJson(params) : undefined, ...given },
    addedKeys: gathered([...known.added]),
    swept,
    // A reference may carry a value to another key.
    unplaced: forHydra || settled !== params ? [] : pinned.filter(isUnplaced),
    overrides: overridden?.map((key) => ({ key, isNew: known.added.has(key) })),
    notes,
  };
}

/** The keys that a task has. */
function keysWith(params: Table, swept: string[]): string[] {
  return leavesOf(swept.reduce((table, key) => withValue(table, key, 'null'), params)).map(([key]) => key);
}

/** Sources that are each within the limit can nest deeper together. */
function checkedJson(params: Table): string {
  const json = toJson(params);
  try {
    parseExactJson(json);
    return json;
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw usageError(`The parameters cannot be stored: ${error.message}.`, 'Nest them less deeply.');
  }
}

function keysOf({ key, value }: Assignment): string[] {
  return leavesOf(new Map([[key, value]])).map(([leaf]) => leaf);
}

function readSet(words: string[] | undefined, forHydra: boolean): Assignment[] {
  return new Input(words ?? [], { folder: '', env: {}, describe: () => '--set' }).items().map((input) => {
    const word = anyText(input);
    const assignment = parseAssignment(word);
    const read = (text: string): Value => (forHydra ? input.blame(() => parseItem(text, true)) : valueFromText(text));
    if (assignment) return { input, ...assignment, value: read(assignment.text) };
    throw input.refuse(`${JSON.stringify(word)} is not KEY=VALUE.`, 'Write it like lr=0.1 or model.depth=12.');
  });
}

/** `__` stands for a dot. Case does not matter, and `_` also stands for `-`. A new key is in lower case. */
function readVariables(env: NodeJS.ProcessEnv, known: string[]): Assignment[] {
  const spelled = (key: string) => key.replaceAll('.', '__').replaceAll('-', '_');
  const names = Object.keys(env).filter((name) => name.startsWith(VARIABLE_PREFIX) && env[name]);
  return names.sort().map((name) => {
    const input = new Input(env[name], { folder: '', env, describe: () => name });
    const written = name.slice(VARIABLE_PREFIX.length);
    const matches = known.filter((key) => spelled(key).toUpperCase() === written.toUpperCase());
    const [key = written.toLowerCase().replaceAll('__', '.'), rival] = matches;
    if (rival) throw input.refuse(`This could mean ${key} or ${rival}.`, 'Use --set.');
    if (!matches.length && parseAssignment(`${key}=`)?.key !== key)
      throw usageError(`${name} names no parameter.`, 'Write SORTIE_PARAM_MODEL__DEPTH for model.depth.');
    return { input, key, value: valueFromText(anyText(input)), mayAdd: false };
  });
}

function changes(before: Table, after: Table, settled: Table): Parameters['changed'] {
  const old = new Map(leavesOf(before));
  const changed = leavesOf(after).flatMap(([key, json]) => {
    const from = old.get(key);
    if (from === json) return [];
    const to = holdsDeferred(json) ? toJson(lookUp(settled, key) ?? asWritten(json)) : json;
    return { key, from: from && asWritten(from), to };
  });
  return changed.length ? changed : undefined;
}
