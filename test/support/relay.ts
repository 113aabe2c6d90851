import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { testbedEnv } from './testbed.ts';

/** Puts a TCP relay between a site and its sshd, so that a test can count, freeze or drop its own connections. */
export async function relayTo(world, site, onTestFinished, sshOptions = []) {
  const resolved = execFileSync('ssh', ['-F', testbedEnv.TESTBED_SSH_CONFIG, '-G', site.alias], { stdio: 'pipe' });
  const setting = (name) => new RegExp(`^${name} (.*)$`, 'm').exec(resolved.toString())[1];
  const sockets = new Set();
  let frozen = false;
  const server = createServer((client) => {
    relay.connections++;
    const host = connect(Number(setting('port')), setting('hostname'));
    for (const [from, to] of [
      [client, host],
      [host, client],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('data', (chunk) => to.write(chunk));
      from.on('error', () => {});
      from.on('close', () => sockets.delete(from) && to.end());
      if (frozen) from.pause();
    }
  });
  const relay = {
    sshConfig: join(world.root, 'ssh_config'),
    port: 0,
    connections: 0,
    /** As a sleeping laptop does: nothing moves, and nothing is closed. */
    freeze() {
      frozen = true;
      for (const socket of sockets) socket.pause();
    },
    thaw() {
      frozen = false;
      for (const socket of sockets) socket.resume();
    },
    drop() {
      for (const socket of sockets) socket.destroy();
    },
  };
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    relay.drop();
    server.close();
  });
  relay.port = server.address().port;
  const own = ['HostName 127.0.0.1', `Port ${relay.port}`, `HostKeyAlias ${setting('hostname')}`];
  writeFileSync(relay.sshConfig, [...own, ...sshOptions, `Include ${testbedEnv.TESTBED_SSH_CONFIG}\n`].join('\n'));
  site.configure({ ssh_config: relay.sshConfig });
  return relay;
}
