import type { Cluster } from '../model/cluster.ts';
import { Input } from '../text/input.ts';
import { type Reader, yesOrNo } from '../text/readers.ts';
import { CLUSTER_TYPES, ClusterKeys } from './cluster-types.ts';
import { JOB_KEYS, type JobKeyName, jobKeysIn, type Scope } from './job-keys.ts';

type Schema = Record<string, unknown>;

/** Gives the words for a key: a job key, or one of that type of cluster. */
export type Describe = (key: string, type?: Cluster['type']) => string | undefined;

const SCALAR = { type: ['string', 'number', 'boolean'] };
const TABLE = { type: 'object' };
const either = (...anyOf: Schema[]): Schema => ({ anyOf });
const oneOrMore = (item: Schema): Schema => either(item, { type: 'array', items: item });
const each = (value: Schema): Schema => ({ ...TABLE, additionalProperties: value });
const only = (properties: Record<string, Schema>): Schema => ({ ...TABLE, properties, additionalProperties: false });
const scalars = (...keys: string[]) => Object.fromEntries(keys.map((key) => [key, SCALAR]));

/** The keys whose readers are written by hand, and take more than one text or number. */
const OWN_SHAPES: Partial<Record<JobKeyName, Schema>> = {
  run: oneOrMore(SCALAR),
  on_pull: oneOrMore(SCALAR),
  on: oneOrMore(SCALAR),
  sbatch: oneOrMore(SCALAR),
  node_pools: oneOrMore(SCALAR),
  params: oneOrMore(either(SCALAR, TABLE)),
  sweep: oneOrMore(either(SCALAR, TABLE)),
  tolerations: oneOrMore(either(SCALAR, TABLE)),
  patch: TABLE,
  script: either(SCALAR, only(scalars('file', 'text', 'chdir', 'prolog'))),
  prepare: either(SCALAR, only({ run: SCALAR, files: oneOrMore(SCALAR) })),
  secret_files: each(either(SCALAR, only(scalars('file', 'base64')))),
  volumes: each(
    either(SCALAR, only(scalars('claim', 'secret', 'config_map', 'size', 'class', 'read_only', 'sub_path'))),
  ),
};

/** The JSON Schema of a configuration file, from the readers that check one. It has keys and forms, and no units. */
export function configSchema(describe: Describe): Schema {
  const definitions: Record<string, Schema> = {};
  for (const [key, { read }] of Object.entries(JOB_KEYS))
    definitions[key] = { description: describe(key), ...(OWN_SHAPES[key as JobKeyName] ?? shapeOf(read)) };
  const reference = (key: string): Schema => ({ $ref: `#/definitions/${key}` });
  const keysIn = (scope: Scope) => Object.fromEntries(jobKeysIn(scope).map((key) => [key, reference(key)]));
  const layer = (scope: Scope, more: Record<string, Schema> = {}): Schema => {
    const isInherited = scope === 'defaults' || scope === 'cluster';
    const multiNode = { description: describe('multi_node'), ...only(keysIn(isInherited ? 'cluster' : 'on_cluster')) };
    return only({ ...more, ...keysIn(scope), multi_node: multiNode });
  };

  const types = Object.keys(CLUSTER_TYPES) as Cluster['type'][];
  const common = {
    type: { description: describe('type'), enum: types },
    enabled: { description: describe('enabled'), ...shapeOf(yesOrNo) },
  };
  // A project's file may add to a cluster whose type is in the user's, so a table with no type may have any key.
  const cluster = {
    ...layer('cluster', Object.assign({}, ...types.toReversed().map((type) => keysOfType(type, describe)), common)),
    allOf: types.map((type) => {
      const names = [keysOfType(type, describe), keysIn('cluster'), common].flatMap(Object.keys);
      return either(
        { not: { required: ['type'], properties: { type: { const: type } } } },
        { propertyNames: { enum: [...new Set([...names, 'multi_node'])] } },
      );
    }),
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'sortie.toml',
    ...only({
      defaults: layer('defaults'),
      clusters: each(cluster),
      jobs: each(layer('job', { on_cluster: each(layer('on_cluster')) })),
    }),
    definitions,
  };
}

/** A type's keys are those that it asks for. */
function keysOfType(type: Cluster['type'], describe: Describe): Record<string, Schema> {
  const required = new Input({ project: 'any' }, { folder: '/', env: {}, describe: String });
  const keys = new ClusterKeys([required.entries()]);
  CLUSTER_TYPES[type]('any', keys, '/');
  return Object.fromEntries(
    [...keys.asked].map(([key, read]) => [key, { description: describe(key, type), ...shapeOf(read) }]),
  );
}

function shapeOf(read: Reader<unknown>): Schema {
  const { shape } = read;
  if (read === yesOrNo) return { type: 'boolean' };
  if (!shape) return SCALAR;
  if ('choices' in shape) return { enum: shape.choices };
  return 'list' in shape ? oneOrMore(shapeOf(shape.list)) : each(shapeOf(shape.table));
}
