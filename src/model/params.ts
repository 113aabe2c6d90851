import { parseExactJson } from '../text/exact-json.ts';
import { keyOf } from '../text/hydra.ts';
import { lookUp, type Table, toJson, withValue } from '../text/param-tree.ts';
import { pointOf, type Sweep, sweptKeys } from './sweep.ts';

/** A job's frozen parameters. */
export interface Parameters {
  /** As JSON, with each number as the user wrote it. */
  json: string;
  /** What files, variables and flags changed of the job table's own, by dotted key. Values are JSON. */
  changed?: { key: string; from?: string; to: string }[];
}

/** Parameters and axes as they were given: before references are resolved, and before samples are drawn. */
export interface GivenParams {
  json?: string;
  axes: GivenAxis[];
  /** For a random search. */
  samples?: number;
  seed?: number;
}

/** Only a random search has an axis as text, which may be a distribution or a huge range. */
export type GivenAxis = Sweep['axes'][number] | { keys: [string]; text: string; forHydra: boolean };

/** JSON text with gaps. A number is the place of a swept value, by its position in `pointOf`. */
export type Form = (string | number)[];

type Parameterised = { params?: Parameters; sweep?: Sweep };

/** JSON never holds this character bare. */
const GAP = '\0';
/** A sweep asks once for each task. */
const known = new WeakMap<Parameterised, { tree: Table; whole: Form }>();

/** What the job, or this task of a sweep, finds in `SORTIE_PARAMS`. */
export function paramsJson(spec: Parameterised, task?: number): string {
  if (!spec.sweep || task === undefined) return spec.params?.json ?? '{}';
  const point = pointOf(spec.sweep, task);
  return wholeForm(spec)
    .map((part) => (typeof part === 'string' ? part : point[part]?.[1]))
    .join('');
}

export function wholeForm(spec: Parameterised): Form {
  return prepared(spec).whole;
}

/** The form of one parameter, or of a table of them. */
export function formOf(spec: Parameterised, key: string): Form | undefined {
  const value = lookUp(prepared(spec).tree, keyOf(key));
  return value === undefined ? undefined : cut(toJson(value));
}

function prepared(spec: Parameterised): { tree: Table; whole: Form } {
  let entry = known.get(spec);
  if (!entry) {
    let tree: Table = spec.params ? (parseExactJson(spec.params.json) as Table) : new Map();
    for (const [column, key] of sweptKeys(spec).entries()) tree = withValue(tree, key, `${GAP}${column}${GAP}`);
    entry = { tree, whole: cut(toJson(tree)) };
    known.set(spec, entry);
  }
  return entry;
}

function cut(json: string): Form {
  return json
    .split(GAP)
    .map((part, index) => (index % 2 ? Number(part) : part))
    .filter((part) => part !== '');
}
