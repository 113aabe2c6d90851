import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { messageOf, SortieError, systemCode, usageError } from '../../errors.ts';
import { unlessFailing } from '../../system/files.ts';
import { interrupted } from '../../system/time.ts';
import { proxyFromEnvironment } from './proxy.ts';

export const ANSWER_PATIENCE_MS = 15_000;

/** An agent that keeps its connections. A kubeconfig's own proxy beats the environment's. */
export async function agentFor(
  url: URL,
  own: { proxy?: string; ca: Buffer | undefined },
  env: NodeJS.ProcessEnv,
): Promise<http.Agent> {
  const proxy = own.proxy || proxyFromEnvironment(url, env);
  const options = { keepAlive: true };
  if (!proxy) return new (url.protocol === 'http:' ? http : https).Agent(options);
  // The address may hold a password, so it is not quoted.
  if (!/^(https?|socks5h?):\/\//.test(proxy) || !URL.canParse(proxy)) {
    throw usageError(
      `The proxy for ${url.host} is not a valid address.`,
      'Write it like http://HOST:PORT or socks5://HOST:PORT.',
    );
  }
  // Go checks an https:// proxy against the same authority as the server behind it.
  if (proxy.startsWith('http'))
    return new (await import('./tunnel-agent.ts')).TunnelAgent(proxy, { ...options, ca: own.ca }, ANSWER_PATIENCE_MS);
  // As in Go, it is the proxy that resolves names.
  return new (await import('socks-proxy-agent')).SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
}

/** Sends one request, and gives the response once its head has come. */
export function send(
  machine: string,
  url: URL,
  options: RequestOptions,
  body?: string,
  patienceMs = ANSWER_PATIENCE_MS,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const request = (url.protocol === 'http:' ? http : https).request(url, options);
    const { signal, agent, method } = options;
    // While a proxy is being asked for a tunnel, a request has no socket, and does not report its own end.
    const giveUp = (error: SortieError): void => {
      stopWaiting();
      request.destroy(error);
      reject(error);
    };
    const onAbort = (): void => giveUp(interrupted());
    const timer = setTimeout(() => {
      // After a change of network the idle connections are dead too, and each would cost as long a wait.
      if (agent instanceof http.Agent) for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
      giveUp(unreachable(machine, new Error(`no answer for ${patienceMs / 1000} s`)));
    }, patienceMs);
    let isWaiting = true;
    const stopWaiting = (): void => {
      isWaiting = false;
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    signal?.addEventListener('abort', onAbort);
    request.on('response', (response) => {
      stopWaiting();
      resolve(response);
    });
    request.on('error', (error) => {
      // A reset in the middle of the body comes here too, and is for the body's reader to report.
      if (!isWaiting) return;
      stopWaiting();
      // The server may have closed an idle connection just as it was used again. Only a POST is unsafe to repeat.
      const isStaleSocket = request.reusedSocket && /^(ECONNRESET|EPIPE)$/.test(systemCode(error) ?? '');
      if (signal?.aborted) reject(interrupted());
      else if (isStaleSocket && method !== 'POST') resolve(send(machine, url, options, body, patienceMs));
      else reject(unreachable(machine, error));
    });
    // With a string, Node would write the headers as UTF-8 too, and not byte for byte.
    request.end(body && Buffer.from(body));
  });
}

/** A response's body. It throws if the body is cut short; a silence ends it with `Silence`. */
export async function* chunksOf(
  machine: string,
  response: IncomingMessage,
  patienceMs: number,
  signal?: AbortSignal,
): AsyncGenerator<Buffer, void> {
  const chunks: AsyncIterator<Buffer> = response[Symbol.asyncIterator]();
  try {
    for (;;) {
      const timer = setTimeout(() => response.destroy(new Silence(machine, patienceMs)), patienceMs);
      const next = await chunks.next().finally(() => clearTimeout(timer));
      if (next.done) return;
      yield next.value;
    }
  } catch (error) {
    throw signal?.aborted ? interrupted() : error instanceof Silence ? error : unreachable(machine, error);
  } finally {
    if (!response.readableEnded) response.destroy();
  }
}

export async function readBody(machine: string, response: IncomingMessage, signal?: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of chunksOf(machine, response, ANSWER_PATIENCE_MS, signal)) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

/** The fields of a JSON reply. Any other text has none. */
export function fieldsIn<T>(reply: string): Partial<T> {
  return unlessFailing(() => JSON.parse(reply)) ?? {};
}

export class Silence extends SortieError {
  constructor(machine: string, patienceMs: number) {
    super('unreachable', `Lost ${machine}: no answer for ${patienceMs / 1000} s`);
  }
}

export function unreachable(machine: string, error: unknown): SortieError {
  const isTls = /CERT|SIGNATURE|SSL|TLS/.test(systemCode(error) ?? '');
  const hint = isTls ? 'Check the certificates in the kubeconfig.' : 'Check your network, VPN and proxy.';
  return new SortieError('unreachable', `Cannot reach ${machine}: ${messageOf(error) || systemCode(error)}`, hint, {
    cause: error,
  });
}
