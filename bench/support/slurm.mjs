import { basename, join } from 'node:path';
import { distantLink } from './relay.mjs';
import { fromTestbed } from './testbed.mjs';

/**
 * Makes an account on the testbed's alpha the default cluster, with default settings, and opens one shared connection for sortie and
 * another for the baseline. `folder` is for the baseline's files there, and `seenHere` its path on this machine.
 */
export async function useSlurm(workspace, { isDistant = false, host = 'alpha' } = {}) {
  const direct = await fromTestbed(workspace, 'TESTBED_SSH_CONFIG');
  const link = isDistant && (await distantLink(workspace, direct, host));
  const sshConfig = link ? link.sshConfig : direct;
  const ssh = ['ssh', '-F', sshConfig, '-o', 'BatchMode=yes', '-S', join(workspace.root, host)];
  await workspace.run([...ssh, '-o', 'ConnectTimeout=5', '-MfN', '-E', '/dev/null', host]).catch((cause) => {
    throw new Error(`${host} does not answer. Start it with: testbed/testbed up alpha`, { cause });
  });
  workspace.onDispose(() => workspace.run([...ssh, '-O', 'exit', host]));

  const remote = (line) => workspace.run([...ssh, host, line]);
  const name = basename(workspace.root);
  const folder = (await remote(`mkdir "$SCRATCH/${name}" && printf %s "$SCRATCH/${name}"`)).stdout;
  workspace.onDispose(() => remote(`scancel --me --name=${name} && rm -rf ${folder}`));

  const cluster = { type: 'slurm', ssh: host, ssh_config: sshConfig, root: `${folder}/sortie` };
  workspace.configure({ defaults: { on: host, max_upload: '2G', max_pull: '2G' }, clusters: { [host]: cluster } });
  await workspace.sortie(['login']);
  workspace.onDispose(() => workspace.sortie(['logout']));
  workspace.onDispose(() => cancelOpenJobs(workspace));

  return {
    cluster,
    folder,
    seenHere: join(await fromTestbed(workspace, 'TESTBED_STATE'), 'alpha', 'fs', folder),
    name,
    link,
    ssh: [...ssh, host].join(' '),
    remote,
    sbatch: `sbatch --parsable --job-name=${name}`,
    rsync: (flags, target) => workspace.run(['rsync', '-e', ssh.join(' '), ...flags, './', `${host}:${target}/`]),
  };
}

async function cancelOpenJobs(workspace) {
  const jobs = JSON.parse((await workspace.sortie(['ls', '--json'])).stdout);
  const open = jobs.filter(({ exitCode }) => exitCode === null).map(({ id }) => id);
  if (open.length) await workspace.sortie(['cancel', ...open]);
}
