import type { Agent, IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { SortieError, usageError } from '../../errors.ts';
import { sleep } from '../../system/time.ts';
import { errorOf, hasStatus, isDeniedByRoles, notKubernetes } from './api-error.ts';
import type { ApiSettings, Credential } from './credential.ts';
import { Credentials } from './credentials.ts';
import { agentFor, chunksOf, readBody, send } from './http.ts';
import { authorityOf, type KubeContext, reloadContext, type UserEntry } from './kubeconfig.ts';
import { FIX_KUBECONFIG } from './kubeconfig-file.ts';
import { tlsOptions } from './tls.ts';

export { ApiError, hasStatus, tolerate } from './api-error.ts';

const DISCOVERY = '/api';
/** No server restarts in less. */
const RESTART_MS = 3000;
const MOST_THROTTLED_TRIES = 5;
const PAGE_ITEMS = 500;

export type Query = Record<string, string | number | boolean | string[] | undefined>;

export interface Request {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  query?: Query;
  body?: unknown;
  signal?: AbortSignal;
  /** Gets what admission has to say of an object that it accepts. */
  onWarning?: (warning: string) => void;
  /** How long the server may take to answer. */
  patienceMs?: number;
  /** The caller sees each 429, and does its own waiting. */
  reportsThrottling?: boolean;
}

const latestClients = new Map<string, { key: string; api: KubeApi }>();

/** The Kubernetes API, over connections that are kept alive. */
export class KubeApi {
  readonly cluster: string;
  readonly context: KubeContext;
  private readonly base: URL;
  private readonly ca: Buffer | undefined;
  private readonly env: NodeJS.ProcessEnv;
  private readonly credentials: Credentials;
  private readonly agent: Promise<Agent>;
  private readonly tls = new WeakMap<Credential, RequestOptions>();
  /** Only until the server has answered: a prompt in the middle of a streaming log would be missed. */
  private mayPrompt: boolean;
  private knewRolesAt = 0;

  /** One command makes several calls of the library. They share a client, and so its login and its connections. */
  static shared(settings: ApiSettings): KubeApi {
    const { cluster, context, env, home, interactive } = settings;
    const key = JSON.stringify([context, env, home]);
    const known = latestClients.get(cluster);
    const api = known?.key === key ? known.api : new KubeApi(settings);
    latestClients.set(cluster, { key, api });
    api.mayPrompt = interactive;
    return api;
  }

  constructor({ cluster, context, env, home, interactive }: ApiSettings) {
    this.cluster = cluster;
    this.context = context;
    this.env = env;
    this.mayPrompt = interactive;
    const { file, entry } = context.server;
    const address = entry.server.includes('://') ? entry.server : `https://${entry.server}`;
    if (!/^https?:/i.test(address) || !URL.canParse(address))
      throw usageError(`${file}: "${entry.server}" is not a server's address.`, FIX_KUBECONFIG);
    this.base = new URL(address);
    this.ca = authorityOf(context.server);
    this.agent = agentFor(this.base, { proxy: entry['proxy-url'], ca: this.ca }, env);
    this.agent.catch(() => {});
    let isFirst = true;
    this.credentials = new Credentials(() => {
      const current = isFirst ? context : reloadContext(context, env);
      isFirst = false;
      return { cluster, context: current, env, home, interactive: this.mayPrompt };
    });
  }

  async call<T>(path: string, request: Request = {}): Promise<T> {
    const text = await readBody(this.cluster, await this.open(path, request, request.patienceMs), request.signal);
    try {
      return JSON.parse(text) as T;
    } catch {
      throw notKubernetes(this.base, 200);
    }
  }

  async list<T>(path: string, query: Query, signal?: AbortSignal): Promise<{ items: T[]; version: string }> {
    const items: T[] = [];
    return { items, version: await this.forEach<T>(path, query, (item) => items.push(item), signal) };
  }

  /** As `list`, with one page in memory at a time. It gives the list's version. */
  async forEach<T>(path: string, query: Query, visit: (item: T) => unknown, signal?: AbortSignal): Promise<string> {
    for (let next: string | undefined; ; ) {
      type Page = { items?: T[] | null; metadata: { continue?: string; resourceVersion: string } };
      const page: Page = await this.call(path, { query: { ...query, limit: PAGE_ITEMS, continue: next }, signal });
      if (!page?.metadata) throw notKubernetes(this.base, 200);
      for (const item of page.items ?? []) visit(item);
      next = page.metadata.continue;
      if (!next) return page.metadata.resourceVersion;
    }
  }

  /** A body as it comes. It throws `Silence` after `patienceMs` without a byte. */
  async *stream(path: string, request: Request, patienceMs: number): AsyncGenerator<Buffer, void> {
    yield* chunksOf(this.cluster, await this.open(path, request, patienceMs), patienceMs, request.signal);
  }

  /** Runs an attempt with a credential, once more with a new one if the server refuses that, and again while it is busy. */
  async authenticated<T>(
    path: string,
    { query = {}, signal, reportsThrottling }: Pick<Request, 'query' | 'signal' | 'reportsThrottling'>,
    attempt: (url: URL, options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    const url = new URL(this.base.origin + this.base.pathname.replace(/\/+$/, '') + path);
    for (const [name, value] of Object.entries(query)) {
      for (const each of [value ?? []].flat()) url.searchParams.append(name, String(each));
    }
    let refused: Credential | undefined;
    let isDoubted = false;
    for (let tries = 1; ; tries++) {
      const isTrusted = isDoubted || Date.now() < this.knewRolesAt + RESTART_MS;
      // As in kubectl, credentials never travel in the clear. Such a server is `kubectl proxy`, which adds its own.
      const credential = url.protocol === 'https:' ? await this.credentials.get(refused, signal) : undefined;
      try {
        const answer = await attempt(url, await this.optionsFor(credential));
        this.mayPrompt = false;
        return answer;
      } catch (error) {
        if (hasStatus(error, 401) && credential && !refused) refused = credential;
        else if (isDeniedByRoles(error) && (path === DISCOVERY || !isTrusted)) {
          // For a moment after it starts, a server knows no roles. It then denies even what it allows to every user.
          if (path === DISCOVERY)
            throw new SortieError('unreachable', `${error.message}\nIts API server may be starting.`);
          await this.call(DISCOVERY, { signal });
          [isDoubted, this.knewRolesAt] = [true, Date.now()];
        } else if (!hasStatus(error, 429) || reportsThrottling || tries >= MOST_THROTTLED_TRIES) throw error;
        else await sleep(Math.min(error.retryAfterSeconds ?? 1, 30) * 1000, signal);
      }
    }
  }

  private open(
    path: string,
    { method = 'GET', query = {}, body, signal, onWarning, reportsThrottling }: Request,
    patienceMs?: number,
  ): Promise<IncomingMessage> {
    const text = body === undefined ? undefined : JSON.stringify(body);
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const content = text && { 'content-type': type, 'content-length': Buffer.byteLength(text) };
    return this.authenticated(path, { query, signal, reportsThrottling }, async (url, options) => {
      const headers = { ...options.headers, ...content };
      const response = await send(this.cluster, url, { ...options, method, headers, signal }, text, patienceMs);
      if ((response.statusCode ?? 0) >= 300) throw await errorOf(this.cluster, url, response, signal);
      for (const warning of response.headersDistinct.warning ?? [])
        onWarning?.(warning.replace(/^\d+ \S+ "|"$/g, '').replace(/\\(.)/g, '$1'));
      return response;
    });
  }

  private async optionsFor(credential: Credential | undefined): Promise<RequestOptions> {
    const headers = {
      'user-agent': 'sortie',
      ...(credential?.authorization && { authorization: credential.authorization }),
      ...impersonation(this.context.user.entry),
    };
    return { agent: await this.agent, headers, ...(credential && this.tlsFor(credential)) };
  }

  private tlsFor(credential: Credential): RequestOptions {
    const { server, user } = this.context;
    const { 'tls-server-name': serverName, 'insecure-skip-tls-verify': insecure } = server.entry;
    const { cert, key } = credential;
    const settings = { file: (cert || key ? user : server).file, ca: this.ca, cert, key, serverName, insecure };
    const options = this.tls.get(credential) ?? tlsOptions(this.base, settings, this.env);
    this.tls.set(credential, options);
    return options;
  }
}

function impersonation(user: UserEntry): Record<string, string[]> {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  const headers: [string, string | string[] | undefined][] = [
    ['user', user.as],
    ['uid', user['as-uid']],
    ['group', user['as-groups']],
    ...extras.map(([name, values]): [string, string[]] => [`extra-${encodeURIComponent(name)}`, values]),
  ];
  // Node writes a header's characters as single bytes, and the server reads UTF-8.
  const asBytes = (text: string): string => Buffer.from(text.trim()).toString('latin1');
  return Object.fromEntries(
    headers.flatMap(([name, value]) => (value?.length ? [[`impersonate-${name}`, [value].flat().map(asBytes)]] : [])),
  );
}
