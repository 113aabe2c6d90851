import type { Cluster } from '../model/cluster.ts';
import { Input } from '../text/input.ts';
import { each, either, only, type Schema } from '../text/json-schema.ts';
import { schemaOf, yesOrNo } from '../text/readers.ts';
import { ClusterKeys } from './cluster-keys.ts';
import { CLUSTER_TYPES } from './cluster-types.ts';
import { JOB_KEYS, jobKeysIn } from './job-keys.ts';
import type { Scope } from './key.ts';

/** Gives the words for a key: a job key, or one of that type of cluster. */
export type Describe = (key: string, type?: Cluster['type']) => string | undefined;

/** The JSON Schema of a configuration file, from the readers that check one. It has keys and forms, and no units. */
export function configSchema(describe: Describe): Schema {
  const definitions: Record<string, Schema> = {};
  for (const [key, { read }] of Object.entries(JOB_KEYS))
    definitions[key] = { description: describe(key), ...schemaOf(read) };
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
    enabled: { description: describe('enabled'), ...schemaOf(yesOrNo) },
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
    [...keys.asked].map(([key, read]) => [key, { description: describe(key, type), ...schemaOf(read) }]),
  );
}
