import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { messageOf, usageError } from '../../errors.ts';
import { readTextIfAny } from '../../system/files.ts';
import { readFileBytes } from '../../system/text-file.ts';
import { nearest } from '../../text/suggest.ts';
import { KUBE_FILE_BYTES, readKubeconfig } from './kubeconfig-file.ts';
import { conform, SHAPES } from './kubeconfig-shape.ts';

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
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
  exec?: ExecPlugin;
  'auth-provider'?: { name: string; config?: Record<string, string> };
}

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[];
  env?: { name: string; value?: string }[];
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

type Kind = 'context' | 'cluster' | 'user';
type Kubeconfig = { 'current-context'?: string } & {
  [Each in Kind as `${Each}s`]?: ({ name?: string } & Partial<Record<Kind, unknown>>)[];
};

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
  const documents = files.flatMap((file) => {
    const found = readKubeconfig(file);
    return found ? [{ file, config: conform<Kubeconfig>(found.content, SHAPES.file, file, 'the kubeconfig') }] : [];
  });
  const name = wanted ?? documents.map(({ config }) => config['current-context']).find(Boolean);
  const pod = podContext(env);
  if (!name) {
    // A slip in a path must not send the job to the cluster that this pod happens to be on.
    return pod && !given?.length ? pod : refuseMissing(files, documents.length > 0);
  }

  function find<T>(kind: Kind, entryName: string): Located<T> {
    const all = documents.flatMap(({ file, config }) =>
      (config[`${kind}s`] ?? []).map((item) => ({ file, name: item.name ?? '', entry: item[kind] })),
    );
    const found = all.find((item) => item.name === entryName);
    if (found) return { ...found, entry: conform(found.entry, SHAPES[kind], found.file, `the ${kind} "${entryName}"`) };
    if (!documents.length) return refuseMissing(files, false);
    const names = all.map((item) => item.name);
    const close = nearest(entryName, names);
    const others = names.length ? `It has: ${names.slice(0, 10).join(', ')}. ` : '';
    throw usageError(
      `${files.join(delimiter)} has no ${kind} ${JSON.stringify(entryName)}.`,
      close ? `Did you mean ${JSON.stringify(close)}?` : `${others}Log in to the cluster again.`,
    );
  }

  const context = find<{ cluster: string; user?: string; namespace?: string }>('context', name).entry;
  const server = find<ServerEntry>('cluster', context.cluster);
  const user = context.user ? find<UserEntry>('user', context.user) : { name: '', file: server.file, entry: {} };
  return { files, name, namespace: context.namespace || pod?.namespace || 'default', server, user };
}

/**
 * The same context as the files have it now, for a login made in another terminal. It goes by name, since that login
 * may have been to another cluster, whose credentials must not be sent to this one.
 */
export function reloadContext({ files, name, server }: KubeContext, env: NodeJS.ProcessEnv): KubeContext {
  const context = loadContext(files, name, env);
  if (context.server.entry.server === server.entry.server) return context;
  throw usageError(
    `The context ${name} now leads to ${context.server.entry.server}.`,
    `Log in to ${server.entry.server} under this context.`,
  );
}

/** A certificate or key, which an entry holds either inline or by path. */
export function pemOf(file: string, data: string | undefined, path: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64');
  try {
    return path ? readFileBytes(resolve(dirname(file), path), 'file', KUBE_FILE_BYTES) : undefined;
  } catch (error) {
    throw usageError(`${file} names a file that cannot be read. ${messageOf(error)}`, 'Fix the path, or log in again.');
  }
}

export function authorityOf({ file, entry }: Located<ServerEntry>): Buffer | undefined {
  return pemOf(file, entry['certificate-authority-data'], entry['certificate-authority']);
}

function podContext({
  KUBERNETES_SERVICE_HOST: host,
  KUBERNETES_SERVICE_PORT: port,
  POD_NAMESPACE: namespace,
}: NodeJS.ProcessEnv): KubeContext | undefined {
  const file = join(SERVICE_ACCOUNT, 'token');
  if (!host || !existsSync(file)) return undefined;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port ?? 443}`;
  return {
    files: [],
    name: undefined,
    namespace: namespace || readTextIfAny(join(SERVICE_ACCOUNT, 'namespace'))?.trim() || 'default',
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
