import { hostname, networkInterfaces, userInfo } from 'node:os';
import { SortieError, usageError } from '../../errors.ts';
import { runProgram } from '../../system/processes.ts';

/** An ssh destination, as the user's ssh configuration resolves it. */
export interface SshHost {
  /** The cluster's name, for messages. */
  cluster: string;
  alias: string;
  /** The options that every `ssh` call starts with. */
  options: string[];
  env: NodeJS.ProcessEnv;
  /** What `ssh -G` prints, by lower-case keyword. */
  settings: Map<string, string>;
}

export async function resolveHost(
  cluster: string,
  alias: string,
  configFile: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<SshHost> {
  const options = configFile ? ['-F', configFile] : [];
  const result = await runProgram('ssh', [...options, '-G', '--', alias], { env, timeoutMs: 30_000 });
  if (!result) throw new SortieError('unreachable', 'ssh is not on the PATH.', 'Install the OpenSSH client.');
  if (result.code !== 0) {
    throw usageError(`ssh cannot read its settings for ${alias}: ${result.stderr.trim()}`, 'Fix the ssh config file.');
  }
  const lines = result.stdout.toString().matchAll(/^(\S+) (.*)$/gm);
  const settings = new Map([...lines].map(([, keyword = '', value = '']) => [keyword, value]));
  return { cluster, alias, options, env, settings };
}

export function hasProxy({ settings }: SshHost): boolean {
  return settings.has('proxyjump') || settings.has('proxycommand');
}

/** Whether ssh would only lead back to this machine and this user. */
export function isThisMachine(host: SshHost): boolean {
  const { settings, alias } = host;
  const here = hostname().toLowerCase();
  if (settings.get('port') !== '22' || hasProxy(host)) return false;
  const target = settings.get('hostname') ?? alias;
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list?.map(({ address }) => address) ?? []);
  return [here, here.split('.')[0], ...addresses].includes(target) && settings.get('user') === userInfo().username;
}

export function namesThisMachine(glob: string): boolean {
  const pattern = glob.replace(/[^\w-]/g, (sign) => (sign === '*' ? '.*' : sign === '?' ? '.' : `\\${sign}`));
  return new RegExp(`^${pattern}$`, 'i').test(hostname());
}
