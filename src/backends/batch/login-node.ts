import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { connectTcp, localShell } from '../../transport/local.ts';
import type { Shell } from '../../transport/shell.ts';
import { isThisMachine, namesThisMachine, resolveHost } from '../../transport/ssh/host.ts';
import { Master } from '../../transport/ssh/master.ts';
import { SshShell } from '../../transport/ssh/shell.ts';
import type { Surroundings } from '../backend.ts';
import type { BatchCluster } from './dialect.ts';

export interface LoginNode {
  shell: Shell;
  /** A connection from the login node to a port of a compute node, if one can be had. */
  connect(host: string, port: number): Promise<Duplex | undefined>;
  /** Left out when this machine is the login node. */
  master?: Master;
}

/** Chooses between ssh and this machine's own shell, so that one config works on the laptop and on the cluster. */
export async function findLoginNode(
  cluster: BatchCluster,
  submitCommand: string,
  { home, env, prompting }: Surroundings,
): Promise<LoginNode> {
  // The name comes first, as the laptop's ssh settings may not be readable on a login node.
  if (cluster.ssh && !cluster.loginNodes.some(namesThisMachine)) {
    const host = await resolveHost(cluster.name, cluster.ssh, cluster.sshConfig, env);
    const hasScheduler = () =>
      cluster.loginSetup || env.PATH?.split(delimiter).some((folder) => existsSync(join(folder, submitCommand)));
    if (!isThisMachine(host) || !hasScheduler()) {
      const master = new Master(host, home, prompting);
      const shell = new SshShell(host, master);
      return { shell, master, connect: (node, port) => shell.connect(node, port) };
    }
  }
  return {
    shell: localShell(cluster.name, env),
    connect: (node, port) => connectTcp(node, port).catch(() => undefined),
  };
}
