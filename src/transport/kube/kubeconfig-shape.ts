import { usageError } from '../../errors.ts';
import { FIX_KUBECONFIG } from './kubeconfig-file.ts';

/** `*` stands for every key. A `name` must be there. */
type Shape = 'text' | 'name' | 'flag' | 'anything' | [Shape] | { [key: string]: Shape };

const texts = (...keys: string[]): Record<string, Shape> => Object.fromEntries(keys.map((key) => [key, 'text']));

/** The fields that sortie uses. */
export const SHAPES = {
  file: {
    'current-context': 'text',
    contexts: [{ name: 'text', context: 'anything' }],
    clusters: [{ name: 'text', cluster: 'anything' }],
    users: [{ name: 'text', user: 'anything' }],
  },
  context: { cluster: 'name', ...texts('user', 'namespace') },
  cluster: {
    server: 'name',
    ...texts('certificate-authority', 'certificate-authority-data', 'tls-server-name', 'proxy-url'),
    'insecure-skip-tls-verify': 'flag',
    extensions: [{ name: 'text', extension: 'anything' }],
  },
  user: {
    ...texts('token', 'tokenFile', 'username', 'password', 'as', 'as-uid'),
    ...texts('client-certificate', 'client-certificate-data', 'client-key', 'client-key-data'),
    'as-groups': ['name'],
    'as-user-extra': { '*': ['name'] },
    exec: {
      command: 'name',
      ...texts('apiVersion', 'installHint', 'interactiveMode'),
      args: ['text'],
      env: [{ name: 'name', value: 'text' }],
      provideClusterInfo: 'flag',
    },
    'auth-provider': { name: 'name', config: { '*': 'text' } },
  },
} satisfies Record<string, Shape>;

/** Gives a table with only the shape's fields, each of its type. A refusal never quotes a value: it may be a token. */
export function conform<T>(table: unknown, shape: Shape, file: string, subject: string): T {
  function read(value: unknown, wanted: Shape, path: string): unknown {
    const refuse = (fault: string) =>
      usageError(`${file}: ${path ? `${path} of ${subject}` : subject} ${fault}.`, FIX_KUBECONFIG);
    if (wanted === 'name' && (value ?? '') === '') throw refuse('is missing');
    if (value === undefined || value === null) return undefined;
    if (wanted === 'anything') return value;
    if (wanted === 'flag') {
      // kubectl reads YAML 1.1, which has more words for these.
      if (/^(true|false|y|yes|n|no|on|off)$/i.test(String(value))) return /^(true|y|yes|on)$/i.test(String(value));
      throw refuse('must be true or false');
    }
    if (typeof wanted === 'string') {
      if (typeof value === 'object' || String(value).includes('\0')) throw refuse('must be text');
      return String(value);
    }
    if (Array.isArray(wanted)) {
      if (!Array.isArray(value)) throw refuse('must be a list');
      return value.flatMap((item, index) => read(item, wanted[0], `${path}[${index}]`) ?? []);
    }
    if (typeof value !== 'object' || Array.isArray(value)) throw refuse('must be a mapping of keys to values');
    const fields = Object.keys(wanted['*'] ? value : wanted).map((key) => [
      key,
      read(
        (value as Record<string, unknown>)[key],
        (wanted['*'] ?? wanted[key]) as Shape,
        path ? `${path}.${key}` : key,
      ),
    ]);
    return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
  }
  return read(table ?? {}, shape, '') as T;
}
