import { usageError } from '../../job/errors.ts';
import { leavesOf, merged, type Table, toJson, type Value, withValue } from '../../job/param-tree.ts';
import type { Parameters } from '../../job/params.ts';
import type { Sweep } from '../../job/sweep.ts';
import { Input } from '../input.ts';
import type { Layer } from '../layers.ts';
import { anyText } from '../readers.ts';
import { parseAssignment } from './keys.ts';
import { KnownKeys } from './known-keys.ts';
import { resolveAxes } from './sweep.ts';
import { valueFromText } from './values.ts';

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
  notes: string[];
}

interface Assignment {
  input: Input;
  key: string;
  value: Value;
  mayAdd: boolean;
}

/** Later wins: the job's tables, `--params`, `SORTIE_PARAM_*`, `--set`. */
export function resolveParams({ own, flags, set, env, placeholders }: ParamsRequest): ResolvedParams {
  const mergeLayers = (base: Table, layers: Layer[]): Table =>
    layers.flatMap(({ params }) => params?.value ?? []).reduce((table, read) => merged(table, read()), base);
  const tables = own.filter((layer) => layer !== flags);
  const ofJob = mergeLayers(new Map(), tables);
  let params = mergeLayers(ofJob, [flags]);
  const known = new KnownKeys(params, placeholders);
  const fromSet = readSet(set);
  const assignments = [...readVariables(env, known.all), ...fromSet];
  // `--set` may pin a key that only the job's sweep has.
  const swept = fromSet.length ? tables.flatMap(({ sweep }) => sweep?.value ?? []) : [];
  const sweptKeys = swept.flatMap(({ input, read }) => input.blame(() => read([])).keys);
  for (const assignment of assignments) {
    const { input, key, value, mayAdd } = assignment;
    for (const leaf of keysOf(assignment)) {
      if (mayAdd || sweptKeys.includes(leaf)) known.add(leaf);
      else input.blame(() => known.check(leaf, `write --set +${key}=VALUE`));
    }
    params = withValue(params, key, value);
  }
  const notes: string[] = [];
  const axes = resolveAxes(own, { flags, params, known, pinned: fromSet.flatMap(keysOf), notes });
  const hasAny = assignments.length || axes.length || own.some((layer) => layer.params?.value.length);
  return { params: hasAny ? { json: toJson(params), changed: changes(ofJob, params) } : undefined, axes, notes };
}

function keysOf({ key, value }: Assignment): string[] {
  return leavesOf(new Map([[key, value]])).map(([leaf]) => leaf);
}

function readSet(words: string[] = []): Assignment[] {
  return new Input(words, { folder: '', env: {}, describe: () => '--set' }).items().map((input) => {
    const word = anyText(input);
    const assignment = parseAssignment(word);
    if (assignment) return { input, ...assignment, value: valueFromText(assignment.text) };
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

function changes(before: Table, after: Table): Parameters['changed'] {
  const old = new Map(leavesOf(before));
  const changed = leavesOf(after).flatMap(([key, to]) => (old.get(key) === to ? [] : { key, from: old.get(key), to }));
  return changed.length ? changed : undefined;
}
