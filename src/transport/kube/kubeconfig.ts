import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { messageOf, usageError } from '../../job/errors.ts';
import { nearest } from '../../job/suggest.ts';
import { readTextIfAny } from '../../system/files.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface ServerEntry {
  server: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  extensions?: { name: string; extension: unknown }[];
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  as?: string;
  'as-groups'?: string[];
  exec?: ExecPlugin;
  'auth-provider'?: { name: string; config?: Record<string, string> };
}

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  provideClusterInfo?: boolean;
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
}

/** An entry, and the file that it stands in: its relative paths start there. */
export interface Located<T> {
  name: string;
  file: string;
  entry: T;
}

/** What kubectl would use. */
export interface KubeContext {
  /** The files that were looked at. It is empty inside a pod that has none. */
  files: string[];
  name: string | undefined;
  namespace: string;
  server: Located<ServerEntry>;
  user: Located<UserEntry>;
}

type Kubeconfig = { 'current-context'?: string } & Partial<Record<string, unknown>>;

/** Reads kubeconfig files by kubectl's rules: the first file to set a thing wins. With none, it is the pod's own account. */
export function loadContext(
  given: string[] | undefined,
  wanted: string | undefined,
  env: NodeJS.ProcessEnv,
): KubeContext {
  const ambient = env.KUBECONFIG?.split(delimiter)
    .filter(Boolean)
    .map((file) => resolve(file));
  const files = given ?? (ambient?.length ? ambient : [join(env.HOME || homedir(), '.kube', 'config')]);
  const documents = files.flatMap((file) => readKubeconfig(file) ?? []);
  const name = wanted ?? documents.map(({ config }) => config['current-context']).find(Boolean);
  if (!name) return podContext(env) ?? refuseMissing(files, documents.length > 0);

  function find<T>(kind: 'context' | 'cluster' | 'user', entryName: string): Located<T> {
    const all = documents.flatMap(({ file, config }) => {
      const list = config[`${kind}s`];
      return (Array.isArray(list) ? list : []).map((item) => ({
        file,
        name: String(item?.name),
        entry: (item?.[kind] ?? {}) as T,
      }));
    });
    const found = all.find((item) => item.name === entryName);
    if (found) return found;
    if (!documents.length) return refuseMissing(files, false);
    const close = nearest(
      entryName,
      all.map((item) => item.name),
    );
    throw usageError(
      `${files.join(delimiter)} has no ${kind} "${entryName}".`,
      close ? `Did you mean "${close}"?` : 'Log in to the cluster again.',
    );
  }

  const context = find<{ cluster?: string; user?: string; namespace?: string }>('context', String(name)).entry;
  const server = find<ServerEntry>('cluster', String(context.cluster));
  if (typeof server.entry.server !== 'string')
    throw usageError(`${server.file}: the cluster "${server.name}" has no server.`, 'Add one.');
  const user = context.user
    ? find<UserEntry>('user', String(context.user))
    : { name: '', file: server.file, entry: {} };
  return { files, name: String(name), namespace: String(context.namespace || 'default'), server, user };
}

/** A certificate or key, which an entry holds either inline or by path. */
export function pemOf(file: string, data: string | undefined, path: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64');
  try {
    return path ? readFileSync(resolve(dirname(file), path)) : undefined;
  } catch (error) {
    throw usageError(`${file} names a file that cannot be read: ${messageOf(error)}`, 'Fix the path, or log in again.');
  }
}

function readKubeconfig(file: string): { file: string; config: Kubeconfig } | undefined {
  if (!existsSync(file)) return undefined;
  try {
    const bytes = readFileSync(file);
    const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
    const text = (
      bytes[0] === 0xfe && bytes[1] === 0xff
        ? bytes.swap16().toString('utf16le')
        : bytes.toString(isUtf16 ? 'utf16le' : 'utf8')
    ).replace(/^\ufeff/, '');
    return {
      file,
      config: parse(text.replace(/\r\n?/g, '\n'), { merge: true, uniqueKeys: false, logLevel: 'error' }) ?? {},
    };
  } catch (error) {
    // The parser's own message quotes the text, which may be a token.
    const line = (error as { linePos?: { line: number }[] }).linePos?.[0]?.line;
    throw usageError(
      line ? `${file}:${line}: this is not valid YAML.` : `Cannot read ${file}: ${messageOf(error)}`,
      'Fix the kubeconfig.',
    );
  }
}

function podContext({
  KUBERNETES_SERVICE_HOST: host,
  KUBERNETES_SERVICE_PORT: port,
}: NodeJS.ProcessEnv): KubeContext | undefined {
  const file = join(SERVICE_ACCOUNT, 'token');
  if (!host || !existsSync(file)) return undefined;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port ?? 443}`;
  return {
    files: [],
    name: undefined,
    namespace: readTextIfAny(join(SERVICE_ACCOUNT, 'namespace'))?.trim() ?? 'default',
    server: { name: 'this cluster', file, entry: { server, 'certificate-authority': 'ca.crt' } },
    user: { name: 'this pod', file, entry: { tokenFile: 'token' } },
  };
}

function refuseMissing(files: string[], exists: boolean): never {
  throw usageError(
    exists ? `${files.join(delimiter)} has no current context.` : `There is no kubeconfig at ${files.join(delimiter)}.`,
    'Log in to the cluster (as with `oc login`), or set kubeconfig and context for it.',
  );
}
