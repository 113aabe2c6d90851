import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { LocalCluster } from '../../model/cluster.ts';
import { shortHash } from '../../model/id.ts';
import { connectTcp, localShell, withFunctionsAsText } from '../../transport/local.ts';
import type { Backend, Surroundings } from '../backend.ts';
import type { Root } from '../folder/root.ts';
import { sendJob } from '../folder/send.ts';
import { backendOf } from './backend.ts';

export function open({ name, root: template, rootAccess: access }: LocalCluster, { home, env }: Surroundings): Backend {
  const shell: Root['shell'] = async () => localShell(name, env);
  const root: Root = { cluster: name, template, access, identity: shortHash(template), home, lagSeconds: 0, shell };
  return backendOf({
    site: hostname(),
    isLocal: true,
    root,
    connection: { connect: async () => {}, disconnect: async () => false, passesEnvironment: async () => true },
    async start(delivery, words, watcher) {
      const sent = await sendJob(root, delivery, watcher);
      const dir = join(sent.root, 'jobs', delivery.job.id);
      // Not from the script, whose variables could clash with the user's. Its own session outlives the terminal.
      const options = { env: withFunctionsAsText(env), cwd: '/', detached: true, stdio: 'ignore' } as const;
      const child = spawn('/bin/sh', [join(dir, 'start.sh'), dir, ...words], options);
      child.unref();
      await once(child, 'spawn');
      return { nativeId: String(child.pid), root: sent.root, site: hostname() };
    },
    openPort: (port) => connectTcp('localhost', port),
  });
}
