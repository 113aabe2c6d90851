import { spawn } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { SortieError } from '../../job/errors.ts';
import { backoff, sleep } from '../../system/time.ts';
import { CutShort, exchange } from '../exchange.ts';
import { LOGIN_LINE, type Part } from '../frames.ts';
import type { Call, Shell } from '../shell.ts';
import type { SshHost } from './host.ts';
import type { Master } from './master.ts';

/** How long log followers keep off their channels after someone was refused one. */
const CROWDED_FOR_MS = 10_000;
const CHANNEL_WAIT_MS = 120_000;
const NO_CHANNEL = /Session open refused|Control socket connect/i;

const CHANNEL_SETTINGS = [
  'ControlMaster=no',
  // Refused a channel, ssh would quietly log in afresh, which costs a second factor. This makes that fail.
  'ProxyCommand=false',
  'BatchMode=yes',
  'ClearAllForwardings=yes',
  'RemoteCommand=none',
  'PermitLocalCommand=no',
  'LogLevel=ERROR',
].flatMap((setting) => ['-o', setting]);

/** These undo settings that suit a tunnel. ssh before 8.7 refuses their names, and does not list them. */
const NEWER_SETTINGS = { stdinnull: 'no', sessiontype: 'default', forkafterauthentication: 'no' };

/** Runs each script in a channel of the host's shared connection. */
export class SshShell implements Shell {
  readonly isRemote = true;
  private readonly host: SshHost;
  private readonly master: Master;
  private readonly crowdedFile: string;

  constructor(host: SshHost, master: Master) {
    this.host = host;
    this.master = master;
    this.crowdedFile = `${master.socket}.crowded`;
  }

  async *stream(call: Call): AsyncGenerator<Part, void> {
    const { cluster, alias, options, env, settings } = this.host;
    const newer = Object.entries(NEWER_SETTINGS).flatMap(([name, value]) =>
      settings.has(name) ? ['-o', `${name}=${value}`] : [],
    );
    const deadline = Date.now() + CHANNEL_WAIT_MS;
    for (let refusals = 0; ; refusals++) {
      const socket = await this.master.ensure(call.signal);
      const args = [...options, ...CHANNEL_SETTINGS, ...newer, '-S', socket, '-Tx', '--', alias, LOGIN_LINE];
      try {
        return yield* exchange(cluster, () => spawn('ssh', args, { env, cwd: '/', detached: true }), call);
      } catch (error) {
        if (!(error instanceof CutShort) || error.begun || !NO_CHANNEL.test(error.stderr)) throw error;
      }
      if (Date.now() > deadline) {
        const hint = 'Close some of the ssh sessions that share this connection.';
        throw new SortieError('unreachable', `${cluster} keeps refusing another ssh channel.`, hint);
      }
      // One refusal may only mean that this process's last channel is still closing.
      if (refusals > 0) writeFileSync(this.crowdedFile, '.');
      await sleep(backoff(refusals, 50, 1000), call.signal);
    }
  }

  isCrowded(): boolean {
    return Date.now() - (statSync(this.crowdedFile, { throwIfNoEntry: false })?.mtimeMs ?? 0) < CROWDED_FOR_MS;
  }
}
