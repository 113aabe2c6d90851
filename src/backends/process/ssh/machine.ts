import { SortieError } from '../../../errors.ts';
import type { SshCluster } from '../../../model/cluster.ts';
import { shortHash } from '../../../model/id.ts';
import { lazy } from '../../../text/lazy.ts';
import { quoteAll } from '../../../text/shell-words.ts';
import { compact, sectionNamed } from '../../../transport/shell.ts';
import { resolveHost } from '../../../transport/ssh/host.ts';
import { Master } from '../../../transport/ssh/master.ts';
import { SshShell } from '../../../transport/ssh/shell.ts';
import type { Finding, Surroundings } from '../../backend.ts';
import { askRoot, type Root, rootlessScript } from '../../folder/root.ts';
import { sendJob } from '../../folder/send.ts';
import { WITHDRAWN } from '../../folder/verdict.ts';
import listing from '../gpus.sh?raw';
import type { Machine } from '../machine.ts';
import detach from './detach.sh?raw';
import schedulers from './schedulers.sh?raw';
import session from './session.sh?raw';

export const FIND_SCHEDULERS = compact(listing + schedulers);

const KILLS_AT_LOGOUT = 'It ends your processes when you log out (KillUserProcesses).';
const LINGER = 'Run `loginctl enable-linger` there, once.';
const BEFORE_START = `load_login || fail "a login of \${SHELL-} did not get to the end of its start-up files." "See that they neither exit nor wait, when there is no terminal."
${compact(session)}can_outlive_session || fail ${quoteAll([KILLS_AT_LOGOUT, LINGER])}
`;
/** Until it is back, its jobs would look as if someone had cancelled them. */
const UNLESS_STOPPING = `[ ! -d /run/systemd/system ] || [ "$(systemctl is-system-running 2>/dev/null)" != stopping ] || fail "it is shutting down."\n`;

export function sshMachine(cluster: SshCluster, alias: string, { env, home, prompting }: Surroundings): Machine {
  const link = lazy(async () => {
    const host = await resolveHost(cluster.name, alias, cluster.sshConfig, env);
    const master = new Master(host, home, prompting);
    return { master, shell: new SshShell(host, master) };
  });
  const root: Root = {
    cluster: cluster.name,
    template: cluster.root,
    access: cluster.rootAccess,
    loginSetup: cluster.loginSetup,
    identity: shortHash(alias, cluster.sshConfig, cluster.root),
    home,
    lagSeconds: 0,
    shell: async () => (await link()).shell,
  };
  return {
    site: alias,
    isLocal: false,
    root,
    connection: {
      connect: async (signal) => void (await (await link()).master.ensure(signal)),
      openAhead: async (signal) => (await link()).shell.openAhead(signal),
      disconnect: async () => (await link()).master.close(),
    },
    async start(delivery, words, watcher) {
      const after = `set -- ${quoteAll(words)}\n${compact(detach)}`;
      const sent = await sendJob(root, { ...delivery, before: BEFORE_START, after }, watcher);
      const nativeId = String(sectionNamed(sent.reply, 'owner')?.words[0]);
      if (nativeId !== WITHDRAWN) return { nativeId, root: sent.root, site: alias };
      throw new SortieError('rejected', `${delivery.job.id} was withdrawn while it was being sent.`);
    },
    async openPort(port) {
      const stream = await (await link()).shell.connect('localhost', port);
      if (stream) return stream;
      throw new SortieError('cluster', `Nothing listens on port ${port} of ${alias}, or its sshd forbids forwarding.`);
    },
    beforeQuery: UNLESS_STOPPING,
  };
}

export async function checkHost(root: Root, signal: AbortSignal | undefined): Promise<Finding[]> {
  const script = `${rootlessScript(root)}load_login\n${compact(session)}can_outlive_session || mark kills\n${FIND_SCHEDULERS}`;
  const reply = await askRoot(root, script, signal);
  const findings: Finding[] = [];
  if (sectionNamed(reply, 'kills'))
    findings.push({ subject: 'logout', level: 'error', message: KILLS_AT_LOGOUT, hint: LINGER });
  const sign = sectionNamed(reply, 'scheduler')?.words.join(' ');
  if (sign) {
    const message = `It has ${sign}, and jobs would run on it behind that scheduler's back.`;
    findings.push({
      subject: 'scheduler',
      level: 'warning',
      message,
      hint: 'For a Slurm cluster, set type = "slurm".',
    });
  }
  return findings;
}
