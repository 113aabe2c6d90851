import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { SortieError } from '../../errors.ts';
import { readTextIfAny, removeIfAny } from '../../system/files.ts';
import { isProcessAlive, runProgram } from '../../system/processes.ts';
import { sleep, throwIfInterrupted } from '../../system/time.ts';
import { fasterCiphers } from './ciphers.ts';
import { hasProxy, type SshHost } from './host.ts';
import { type Launch, throughProxies } from './proxy.ts';

export interface Connecting {
  socket: string;
  /** sortie's state folder. */
  home: string;
  /** Whether ssh may ask the user. */
  prompts: boolean;
  signal: AbortSignal | undefined;
}

const LOGIN_DEADLINE_MS = 60_000;
const NEEDS_A_PERSON = /Permission denied|Host key verification failed|Too many authentication failures/i;
/** What ssh says when its proxy has ended, for whatever reason. */
const PROXY_ENDED = /^(kex_exchange_identification: Connection closed|Connection closed by UNKNOWN)/;

/** Makes one attempt to log in, which leaves ssh in the background as the master of the socket. */
export async function startMaster(host: SshHost, { socket, home, prompts, signal }: Connecting): Promise<void> {
  // A file, since a jump host's ssh would hold a pipe open for the whole day.
  const logFile = `${socket}.log`;
  removeIfAny(socket);
  removeIfAny(logFile);
  const { program, args, env }: Launch = hasProxy(host)
    ? throughProxies(host.env, [dirname(socket), home], prompts ? undefined : logFile)
    : { program: 'ssh', args: [], env: host.env };
  throwIfInterrupted(signal);
  const log = openSync(logFile, 'a', 0o600);
  const child = spawn(program, [...args, ...masterOptions(host, prompts), '-S', socket, '-fN', '--', host.alias], {
    env,
    cwd: '/',
    stdio: ['ignore', 'ignore', prompts ? 'inherit' : log],
    detached: !prompts,
  });
  closeSync(log);
  let ending: Promise<void> | undefined;
  const end = (): void => {
    if (child.pid) ending ??= endTree(child.pid);
  };
  const deadline = prompts ? undefined : setTimeout(end, LOGIN_DEADLINE_MS);
  signal?.addEventListener('abort', end);
  const code = await new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
  clearTimeout(deadline);
  signal?.removeEventListener('abort', end);
  await ending;
  throwIfInterrupted(signal);
  if (code === 0) return;
  if (!prompts) throw failureIn(readTextIfAny(logFile) ?? '', host);
  throw new SortieError('login', `Could not log in to ${host.cluster}.`, `Try again: sortie login ${host.cluster}`);
}

function masterOptions(host: SshHost, prompts: boolean): string[] {
  // The time that the user takes at a jump host's prompt would count as connecting.
  const limitsWait = host.settings.get('connecttimeout') === 'none' && !(prompts && hasProxy(host));
  const settings = [
    'ControlMaster=yes',
    'ControlPersist=24h',
    'ServerAliveInterval=15',
    'ServerAliveCountMax=3',
    'ClearAllForwardings=yes',
    'RemoteCommand=none',
    ...(prompts ? [] : ['BatchMode=yes', 'LogLevel=ERROR']),
    ...(limitsWait ? ['ConnectTimeout=10'] : []),
    ...fasterCiphers(host),
  ];
  return [...host.options, ...settings.flatMap((setting) => ['-o', setting])];
}

function failureIn(log: string, { cluster, alias }: SshHost): SortieError {
  const lines = log.trim().split(/\r?\n/);
  const causes = lines.filter((line) => !PROXY_ENDED.test(line));
  const said = (causes.length > 0 ? causes : lines).slice(-2).join(' ') || 'ssh gave up';
  return NEEDS_A_PERSON.test(said)
    ? new SortieError('login', `${cluster} needs a login: ${said}`, `In a terminal, run: sortie login ${cluster}`)
    : new SortieError('unreachable', `Cannot reach ${cluster}: ${said}`, `Check that \`ssh ${alias}\` works.`, {
        reason: /Could not resolve hostname/.test(said) ? 'unknown-host' : undefined,
      });
}

/** Ends ssh and its proxies. One that was left would go on prompting, and one at a prompt needs a moment to restore the echo. */
async function endTree(root: number): Promise<void> {
  const listing = await runProgram('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { timeoutMs: 5000 });
  const rows = [...(listing?.stdout.toString() ?? '').matchAll(/(\d+) +(\d+)/g)];
  const tree = [root];
  for (const parent of tree) tree.push(...rows.filter((row) => Number(row[2]) === parent).map((row) => Number(row[1])));
  for (const pid of tree) {
    try {
      process.kill(pid, 'SIGTERM');
    } catch {
      // It has ended with its parent.
    }
  }
  for (let waits = 0; waits < 100 && tree.some(isProcessAlive); waits++) await sleep(20);
}
