import type { RequestOptions } from 'node:https';
import WebSocket from 'ws';
import { interrupted } from '../../system/time.ts';
import type { KubeApi, Query } from './api.ts';
import { errorOf } from './api-error.ts';
import { ANSWER_PATIENCE_MS, unreachable } from './http.ts';

/** Keeps a load balancer from closing a shell in which nobody types. */
const PING_MS = 20_000;

/**
 * Opens a WebSocket whose messages start with a channel's number, as exec and port forwarding do.
 * `wrap` gets it before it opens, so that no message is missed.
 */
export function openChannels<T>(
  api: KubeApi,
  path: string,
  query: Query,
  protocols: string[],
  wrap: (socket: WebSocket) => T,
  signal?: AbortSignal,
): Promise<T> {
  return api.authenticated(path, { query, signal }, (url: URL, options: RequestOptions) => {
    const socket = new WebSocket(url, protocols, {
      ...options,
      handshakeTimeout: ANSWER_PATIENCE_MS,
      perMessageDeflate: false,
    });
    const wrapped = wrap(socket);
    const abort = (): void => socket.terminate();
    signal?.addEventListener('abort', abort);
    return new Promise<T>((resolve, reject) => {
      socket.on('open', () => {
        const pings = setInterval(() => socket.ping(), PING_MS).unref();
        socket.on('close', () => clearInterval(pings));
        resolve(wrapped);
      });
      socket.on('error', (error) => reject(signal?.aborted ? interrupted() : unreachable(api.cluster, error)));
      socket.on('unexpected-response', (_, response) => {
        errorOf(api.cluster, url, response).then(reject, reject).finally(abort);
      });
    }).finally(() => signal?.removeEventListener('abort', abort));
  });
}

export function sendOn(
  socket: WebSocket,
  channel: number,
  data: Buffer | string,
  done?: (error?: Error) => void,
): void {
  socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)]), done);
}
