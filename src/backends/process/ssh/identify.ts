import type { SlurmCluster } from '../../../model/cluster.ts';
import { localShell } from '../../../transport/local.ts';
import { ask, sectionNamed } from '../../../transport/shell.ts';
import { isThisMachine, resolveHost } from '../../../transport/ssh/host.ts';
import { Master } from '../../../transport/ssh/master.ts';
import { SshShell } from '../../../transport/ssh/shell.ts';
import type { Surroundings } from '../../backend.ts';
import { rootlessScript } from '../../folder/root.ts';
import { FIND_SCHEDULERS } from './machine.ts';

/** What kind of cluster an ssh host is. In doubt it gives none, as no job may run on a login node by mistake. */
export async function identifyHost(
  { name, ssh, sshConfig }: Pick<SlurmCluster, 'name' | 'sshConfig'> & { ssh: string },
  { env, home, prompting }: Surroundings,
  signal?: AbortSignal,
): Promise<'slurm' | 'ssh' | undefined> {
  const host = await resolveHost(name, ssh, sshConfig, env);
  const shell = isThisMachine(host) ? localShell(name, env) : new SshShell(host, new Master(host, home, prompting));
  const reply = await ask(shell, { script: rootlessScript({ template: '/' }) + FIND_SCHEDULERS, signal });
  return sectionNamed(reply, 'scheduler') ? 'slurm' : sectionNamed(reply, 'bare') ? 'ssh' : undefined;
}
