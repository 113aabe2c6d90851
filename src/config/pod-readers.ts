import { posix } from 'node:path';
import { usageError } from '../errors.ts';
import type { PodSettings, Volume } from '../model/pod-settings.ts';
import type { Input } from '../text/input.ts';
import { either, oneOrMore, SCALAR, TABLE } from '../text/json-schema.ts';
import {
  anyText,
  fieldsOf,
  label,
  oneOf,
  parsed,
  type Reader,
  schemaOf,
  tableOf,
  text,
  withSchema,
  yesOrNo,
} from '../text/readers.ts';
import { parseSize } from '../text/units.ts';

type Table = Record<string, unknown>;

const PULL_POLICIES = { always: 'Always', ifnotpresent: 'IfNotPresent', never: 'Never' } as const;
const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];

/** Kubernetes itself checks names and label syntax, and says what is wrong. */
export const textTable = tableOf((key) => key, anyText);
export const amounts: Reader<Map<string, string>, Record<string, string | number>> = textTable;

export function pullPolicy(input: Input): PodSettings['pullPolicy'] {
  return PULL_POLICIES[oneOf('always', 'ifnotpresent', 'never')(input)];
}

export function mountPath(path: string): string {
  const normal = posix.normalize(path).replace(/\/$/, '');
  if (normal.startsWith('/')) return normal;
  throw usageError(`${JSON.stringify(path)} is not a folder's absolute path in the pod.`, 'Write it like "/data".');
}

export const sharedMemory: Reader<number | boolean, string | boolean> = (input) => {
  const written = anyText(input).trim();
  if (/^\d+(\.\d+)? *[a-z]/i.test(written)) return size(input);
  if (/^(true|false|yes|no)$/i.test(written)) return yesOrNo(input);
  throw input.refuse(`${JSON.stringify(written)} is not a size.`, 'Write it like "8G", or true or false.');
};

function size(input: Input): number {
  const bytes = parsed(parseSize)(input);
  if (bytes > 0) return bytes;
  throw input.refuse('A size must be above zero.', 'Write it like "8G".');
}

export function poolName(input: Input, name = label(input)): string {
  if (/^\w([\w.-]*\w)?$/.test(name)) return name;
  throw input.refuse(`${JSON.stringify(name)} is not a node pool's name.`, 'Write it like h100.');
}

export const nodePools: Reader<string[], string[] | string> = withSchema(oneOrMore(SCALAR), (input) =>
  input.items().flatMap((item) =>
    label(item)
      .split(',')
      .map((name) => poolName(item, name.trim())),
  ),
);

export const identity: Reader<number, number> = (input) => {
  const written = anyText(input).trim();
  if (/^\d+$/.test(written) && Number(written) < 2 ** 31) return Number(written);
  throw input.refuse(`${JSON.stringify(written)} is not a numeric id.`, '`id -u` and `id -g` print yours.');
};

/** A taint's key, or `KEY=VALUE:EFFECT` as kubectl writes taints, or the table of a pod's spec. */
export const toleration: Reader<Table, string | Table> = withSchema(either(SCALAR, TABLE), (input) => {
  if (typeof input.value !== 'string') return jsonTable(input);
  const [, key, value, effect] = /^([^=:]*)(?:=([^:]*))?(?::(.*))?$/.exec(label(input)) ?? [];
  if (effect && !TAINT_EFFECTS.includes(effect))
    throw input.refuse(`${JSON.stringify(effect)} is not an effect.`, `Use one of ${TAINT_EFFECTS.join(', ')}.`);
  return { key, operator: value === undefined ? 'Exists' : 'Equal', value, effect };
});

const volumeFields = fieldsOf({
  claim: label,
  secret: label,
  config_map: label,
  size,
  class: label,
  read_only: yesOrNo,
  sub_path: text,
});

export const volume: Reader<Volume, string | Record<string, string | boolean>> = withSchema(
  either(SCALAR, schemaOf(volumeFields)),
  (input) => {
    if (typeof input.value === 'string') return { claim: label(input) };
    const { claim, secret, config_map: configMap, size: bytes, ...how } = volumeFields(input);
    if ([claim, secret, configMap, bytes].filter(Boolean).length === 1)
      return {
        claim,
        secret,
        configMap,
        bytes,
        storageClass: how.class,
        readOnly: how.read_only,
        subPath: how.sub_path,
      };
    throw input.refuse(
      'A volume has exactly one of claim, secret, config_map, size.',
      'Write { claim = "datasets" }, or { size = "100G" } for a new one.',
    );
  },
);

export const jsonTable: Reader<Table, Table> = withSchema(TABLE, (input) =>
  Object.fromEntries([...input.entries()].map(([key, child]) => [key, json(child)])),
);

function json(input: Input): unknown {
  const { value } = input;
  if (Array.isArray(value)) return input.items().map(json);
  if (typeof value === 'bigint' || value instanceof Date) return anyText(input);
  return typeof value === 'object' && value !== null ? jsonTable(input) : value;
}
