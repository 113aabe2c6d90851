import type { IncomingMessage } from 'node:http';
import { type ErrorKind, SortieError } from '../../errors.ts';
import { fieldsIn, readBody } from './http.ts';

/** An answer that is not a success. A server in trouble counts as unreachable, since it says nothing of any job. */
export class ApiError extends SortieError {
  readonly status: number;
  /** How long the server asks to be left alone. */
  readonly retryAfterSeconds: number | undefined;

  constructor(cluster: string, status: number, said: string, retryAfterSeconds?: number) {
    const kind: ErrorKind = status === 401 ? 'login' : status >= 500 || status === 429 ? 'unreachable' : 'cluster';
    super(
      kind,
      status === 401 ? `The login to ${cluster} has expired or is not valid.` : `${cluster}: ${said}`,
      status === 401 ? `Log in again (as with \`oc login\`), or run: sortie login ${cluster}` : undefined,
    );
    this.status = status;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** As against a quota's or a policy's refusal, which has the same status. */
export function isDeniedByRoles(error: unknown): error is ApiError {
  return hasStatus(error, 403) && /User ".*" cannot \w+ (path|resource) /.test(error.message);
}

/** For `.catch`: turns these answers into `undefined`. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

/** Only Kubernetes' own answers become an `ApiError`: a gateway's 404 must not be taken to mean that a job has gone. */
export async function errorOf(
  cluster: string,
  url: URL,
  response: IncomingMessage,
  signal?: AbortSignal,
): Promise<SortieError> {
  const { statusCode: status = 0, headers, socket } = response;
  if (url.protocol === 'https:' && !('encrypted' in socket)) {
    response.destroy();
    return new SortieError(
      'unreachable',
      `Cannot reach ${cluster}: the proxy answers HTTP ${status}.`,
      status === 407
        ? 'Write the proxy as http://USER:PASSWORD@HOST:PORT.'
        : 'Check HTTPS_PROXY, NO_PROXY and proxy-url.',
    );
  }
  const { kind, message } = fieldsIn<Record<string, unknown>>(await readBody(cluster, response, signal));
  // An API group that is not installed is the one thing that Kubernetes denies without a Status.
  const isUnknownGroup = status === 404 && (headers['audit-id'] || /\/apis\/[^/]+$/.test(url.pathname));
  if (kind !== 'Status' && !isUnknownGroup && status !== 401 && status !== 429) return notKubernetes(url, status);
  const said = typeof message === 'string' && message ? message : `HTTP ${status}`;
  // `oc logout` leaves a user without a token, whom the server takes for a stranger with no rights.
  const isLoggedOut = status === 403 && said.includes('User "system:anonymous"');
  return new ApiError(cluster, isLoggedOut ? 401 : status, said, Number(headers['retry-after']) || undefined);
}

/** The body is not quoted, since an error page may repeat the request's headers. */
export function notKubernetes(url: URL, status: number): SortieError {
  return new SortieError(
    'unreachable',
    `${url.host} does not answer as Kubernetes does (HTTP ${status}).`,
    'A proxy or a login page may be in the way.',
  );
}
