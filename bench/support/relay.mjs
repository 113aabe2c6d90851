import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';

/** Puts a host at the far end of a slow link. Gives the ssh configuration that leads there; `roundTripMs` may be changed. */
export async function distantLink(workspace, sshConfig, host) {
  const { stdout } = await workspace.run(['ssh', '-F', sshConfig, '-G', host]);
  const setting = (name) => new RegExp(`^${name} (.*)$`, 'm').exec(stdout)[1];
  const link = { sshConfig: join(workspace.root, 'distant'), roundTripMs: 0 };
  const sockets = [];
  const carry = (from, to) => {
    let arrived = Promise.resolve();
    const later = (deliver) => {
      const due = link.roundTripMs && new Promise((resolve) => setTimeout(resolve, link.roundTripMs / 2));
      arrived = Promise.all([arrived, due]).then(deliver);
    };
    sockets.push(from.setNoDelay().on('error', () => {}));
    from.on('data', (chunk) => later(() => to.write(chunk))).on('close', () => later(() => to.end()));
  };
  const server = createServer((client) => {
    const far = connect(Number(setting('port')), setting('hostname'));
    carry(client, far);
    carry(far, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  workspace.onDispose(async () => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const own = ['HostName 127.0.0.1', `Port ${server.address().port}`, `HostKeyAlias ${setting('hostname')}`];
  writeFileSync(link.sshConfig, [...own, `Include ${sshConfig}\n`].join('\n'));
  return link;
}
