import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { connectToPod } from '../../../src/transport/kube/port-forward.ts';

test('a refusal that comes with the handshake is kept, and crashes nothing', async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  // Held back, so that the handshake and the refusal arrive in one read.
  server.on('headers', (_, { socket }) => socket.cork());
  server.on('connection', (channels, { socket }) => {
    channels.send(Buffer.concat([Buffer.of(1, 80, 0), Buffer.from('failed to connect')]));
    socket.uncork();
  });
  await once(server, 'listening');
  const api = {
    authenticated: (_path, _request, open) => open(new URL(`ws://127.0.0.1:${server.address().port}`), {}),
  };
  const stream = await connectToPod(api, '/pod', 80);
  await expect.poll(() => stream.errored?.message).toBe('failed to connect');
});
