import { Duplex } from 'node:stream';
import type WebSocket from 'ws';
import type { KubeApi } from './api.ts';
import { openChannels, sendOn } from './channels.ts';

const [DATA, ERROR] = [0, 1];

/** One connection to a port on the pod's localhost. */
export function connectToPod(api: KubeApi, podPath: string, port: number): Promise<Duplex> {
  return openChannels(api, `${podPath}/portforward`, { ports: port }, ['v4.channel.k8s.io'], asStream);
}

function asStream(socket: WebSocket): Duplex {
  const stream = new Duplex({
    read: () => socket.resume(),
    write: (chunk: Buffer, _, done) => sendOn(socket, DATA, chunk, done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  // A refusal can come with the handshake, before the caller has the stream. It is then in `errored`.
  stream.on('error', () => {});
  // The first message on each channel is the port's number.
  const opened = new Set<number | undefined>();
  socket.on('message', (message: Buffer) => {
    const data = message.subarray(opened.has(message[0]) ? 1 : 3);
    opened.add(message[0]);
    if (data.length && message[0] === ERROR)
      stream.destroy(new Error(data.toString().replace(/^.*failed to connect/s, 'failed to connect')));
    if (data.length && message[0] === DATA && !stream.push(data)) socket.pause();
  });
  socket.on('close', () => stream.push(null));
  return stream;
}
