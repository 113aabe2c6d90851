import type { Agent, IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { type ErrorKind, SortieError, usageError } from '../../job/errors.ts';
import { sleep } from '../../system/time.ts';
import { type Credential, Credentials } from './credentials.ts';
import { agentFor, chunksOf, readBody, send } from './http.ts';
import { type KubeContext, pemOf } from './kubeconfig.ts';

const MOST_THROTTLED_TRIES = 5;
const PAGE_ITEMS = 500;

export type Query = Record<string, string | number | boolean | string[] | undefined>;

export interface Request {
  method?: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  query?: Query;
  body?: unknown;
  signal?: AbortSignal;
  /** Gets what admission has to say of an object that it accepts. */
  onWarning?: (warning: string) => void;
}

export interface ApiSettings {
  /** The cluster's name, for messages. */
  cluster: string;
  /** Reads the kubeconfig as it is now. */
  readContext(): KubeContext;
  env: NodeJS.ProcessEnv;
  home: string;
  interactive: boolean;
}

/** An answer that is not a success. A server in trouble counts as unreachable, since it says nothing of any job. */
export class ApiError extends SortieError {
  readonly status: number;

  constructor(cluster: string, status: number, body: string) {
    const kind: ErrorKind = status === 401 ? 'login' : status >= 500 || status === 429 ? 'unreachable' : 'cluster';
    const message =
      status === 401
        ? `The login to ${cluster} has expired or is not valid.`
        : `${cluster}: ${statusMessage(status, body)}`;
    super(
      kind,
      message,
      status === 401 ? `Log in again (as with \`oc login\`), or run: sortie login ${cluster}` : undefined,
    );
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For `.catch`: turns these answers into `undefined`. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

/** The Kubernetes API, over connections that are kept alive. */
export class KubeApi {
  readonly cluster: string;
  readonly context: KubeContext;
  private readonly base: URL;
  private readonly ca: Buffer | undefined;
  private readonly credentials: Credentials;
  private readonly agent: Promise<Agent>;

  constructor({ cluster, readContext, env, home, interactive }: ApiSettings) {
    this.cluster = cluster;
    this.context = readContext();
    const { file, entry } = this.context.server;
    const address = entry.server.includes('://') ? entry.server : `https://${entry.server}`;
    if (!/^https?:/.test(address) || !URL.canParse(address))
      throw usageError(`${file}: "${entry.server}" is not a server's address.`, 'Fix the kubeconfig.');
    this.base = new URL(address);
    this.ca = pemOf(file, entry['certificate-authority-data'], entry['certificate-authority']);
    this.agent = agentFor(this.base, entry['proxy-url'], env);
    this.agent.catch(() => {});
    let isFirst = true;
    this.credentials = new Credentials(() => {
      const context = isFirst ? this.context : readContext();
      // A prompt in the middle of a streaming log would be missed.
      const request = { cluster, context, env, home, interactive: interactive && isFirst };
      isFirst = false;
      return request;
    });
  }

  async call<T>(path: string, request: Request = {}): Promise<T> {
    const text = await readBody(this.cluster, await this.open(path, request), request.signal);
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new SortieError(
        'unreachable',
        `${this.base.host} does not answer as Kubernetes does.`,
        'A proxy or a login page may be in the way.',
      );
    }
  }

  async list<T>(path: string, query: Query, signal?: AbortSignal): Promise<{ items: T[]; version: string }> {
    const items: T[] = [];
    for (let next: string | undefined; ; ) {
      type Page = { items?: T[] | null; metadata: { continue?: string; resourceVersion: string } };
      const page: Page = await this.call(path, { query: { ...query, limit: PAGE_ITEMS, continue: next }, signal });
      items.push(...(page.items ?? []));
      next = page.metadata.continue;
      if (!next) return { items, version: page.metadata.resourceVersion };
    }
  }

  /** A body as it comes. It throws `Silence` after `patienceMs` without a byte. */
  async *stream(path: string, request: Request, patienceMs: number): AsyncGenerator<Buffer, void> {
    yield* chunksOf(this.cluster, await this.open(path, request, patienceMs), patienceMs, request.signal);
  }

  /** Runs an attempt with a credential, and once more with a new one if the server refuses that. */
  async authenticated<T>(
    path: string,
    query: Query,
    attempt: (url: URL, options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    const url = new URL(this.base.pathname.replace(/\/$/, '') + path, this.base);
    for (const [name, value] of Object.entries(query)) {
      for (const each of [value ?? []].flat()) url.searchParams.append(name, String(each));
    }
    const credential = await this.credentials.get();
    try {
      return await attempt(url, await this.optionsFor(credential));
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      return attempt(url, await this.optionsFor(await this.credentials.get(credential)));
    }
  }

  private open(
    path: string,
    { method = 'GET', query = {}, body, signal, onWarning }: Request,
    patienceMs?: number,
  ): Promise<IncomingMessage> {
    const text = body === undefined ? undefined : JSON.stringify(body);
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const content = text && { 'content-type': type, 'content-length': Buffer.byteLength(text) };
    return this.authenticated(path, query, async (url, options) => {
      for (let tries = 1; ; tries++) {
        const headers = { ...options.headers, ...content };
        const response = await send(this.cluster, url, { ...options, method, headers, signal }, text, patienceMs);
        const status = response.statusCode ?? 0;
        if (status < 300) {
          for (const warning of response.headersDistinct.warning ?? [])
            onWarning?.(warning.replace(/^\d+ \S+ "|"$/g, '').replace(/\\(.)/g, '$1'));
          return response;
        }
        const error = new ApiError(this.cluster, status, await readBody(this.cluster, response, signal));
        if (status !== 429 || tries === MOST_THROTTLED_TRIES) throw error;
        await sleep(Math.min(Number(response.headers['retry-after']) || 1, 30) * 1000, signal);
      }
    });
  }

  private async optionsFor({ authorization, cert, key }: Credential): Promise<RequestOptions> {
    const { server, user } = this.context;
    const headers = {
      'user-agent': 'sortie',
      ...(authorization && { authorization }),
      ...(user.entry.as && { 'impersonate-user': user.entry.as }),
      ...(user.entry['as-groups']?.length && { 'impersonate-group': user.entry['as-groups'] }),
    };
    const servername = server.entry['tls-server-name'];
    const rejectUnauthorized = server.entry['insecure-skip-tls-verify'] !== true;
    return {
      agent: await this.agent,
      headers,
      ca: this.ca,
      cert,
      key,
      rejectUnauthorized,
      ...(servername && { servername }),
    };
  }
}

function statusMessage(status: number, body: string): string {
  try {
    return String(JSON.parse(body).message ?? `HTTP ${status}`);
  } catch {
    return `HTTP ${status} ${body.startsWith('<') ? '' : body.slice(0, 300)}`.trim();
  }
}
