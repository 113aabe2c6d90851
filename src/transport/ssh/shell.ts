import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { Duplex, PassThrough } from 'node:stream';
import { SortieError } from '../../errors.ts';
import { runProgram } from '../../system/processes.ts';
import { backoff, sleep } from '../../system/time.ts';
import { bytesFromText } from '../../text/bytes.ts';
import { attachThrough } from '../attach.ts';
import { CutShort, exchange } from '../exchange.ts';
import { type Part, SSH_LOGIN_LINE } from '../frames.ts';
import { onTerminal } from '../local.ts';
import { type Attachment, ask, type Call, type Shell, sectionNamed } from '../shell.ts';
import type { SshHost } from './host.ts';
import type { Master } from './master.ts';

/** How long log followers keep off their channels after someone was refused one. */
const CROWDED_FOR_MS = 10_000;
const CHANNEL_WAIT_MS = 120_000;
const PROBE_MS = 3000;
/** A channel that is opened ahead may be one that another process needs, and that this one waits for. */
const SPARE_MS = 1000;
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
  private readonly crowdedFile: string;
  private readonly openPorts = new Set<string>();
  private spare: { child: ChildProcessWithoutNullStreams; expiry: NodeJS.Timeout } | undefined;

  constructor(
    private readonly host: SshHost,
    private readonly master: Master,
  ) {
    this.crowdedFile = `${master.socket}.crowded`;
  }

  /** sshd takes no input until two round trips have opened the channel and started the shell. This does that meanwhile. */
  async openAhead(signal: AbortSignal): Promise<void> {
    const args = await this.argsFor(['-Tx'], signal);
    if (this.spare || this.isCrowded() || signal.aborted) return;
    const child = this.start([...args, SSH_LOGIN_LINE]);
    const giveUp = (): void => void (this.spare?.child === child && this.takeSpare()?.kill('SIGKILL'));
    this.spare = { child, expiry: setTimeout(giveUp, SPARE_MS) };
    child.on('exit', giveUp).on('error', giveUp);
    signal.addEventListener('abort', giveUp);
  }

  async *stream(call: Call): AsyncGenerator<Part, void> {
    for (const retry = this.channelRetry(call.signal); ; ) {
      const args = await this.argsFor(['-Tx'], call.signal);
      try {
        return yield* exchange(
          this.host.cluster,
          () => this.takeSpare() ?? this.start([...args, SSH_LOGIN_LINE]),
          call,
        );
      } catch (error) {
        await retry(error);
      }
    }
  }

  async attach(script: string, attachment: Attachment): Promise<number> {
    if (attachment.terminal) return this.attachTerminal(script, attachment);
    for (const retry = this.channelRetry(attachment.signal); ; ) {
      const args = await this.argsFor(['-Tx'], attachment.signal);
      try {
        return await attachThrough(this.host.cluster, this.start([...args, SSH_LOGIN_LINE]), script, attachment);
      } catch (error) {
        await retry(error);
      }
    }
  }

  /** A connection from the host to a port, or `undefined` if nothing listens there or the site forbids forwarding. */
  async connect(host: string, port: number): Promise<Duplex | undefined> {
    const args = await this.argsFor(['-W', `${host}:${port}`]);
    const target = `${host}:${port}`;
    // ssh does not say when a forwarding has opened, so an empty connection finds out first.
    if (
      !this.openPorts.has(target) &&
      (await runProgram('ssh', args, { env: this.host.env, timeoutMs: PROBE_MS }))?.code !== 0
    )
      return undefined;
    this.openPorts.add(target);
    const child = this.start(args);
    child.stderr.resume();
    child.on('exit', (code) => code && this.openPorts.delete(target));
    // ssh's stdin closes as it exits. As a half of the stream, that would discard the reply's unread end.
    const input = new PassThrough();
    input.pipe(child.stdin.on('error', () => {}));
    return Duplex.from({ writable: input, readable: child.stdout }).on('close', () => child.kill());
  }

  isCrowded(): boolean {
    return Date.now() - (statSync(this.crowdedFile, { throwIfNoEntry: false })?.mtimeMs ?? 0) < CROWDED_FOR_MS;
  }

  async isConnected(): Promise<boolean> {
    return (await this.master.findLive()) !== undefined;
  }

  /** A terminal is the script's stdin, so the script goes ahead in a file that removes itself. */
  private async attachTerminal(script: string, attachment: Attachment): Promise<number> {
    const save = 'file=$(mktemp /tmp/sortie.XXXXXXXX) && cat >"$file" && mark file "$file"';
    const input = () => [bytesFromText(`rm -f "$0"\n${script}\n`)];
    const file = sectionNamed(await ask(this, { script: save, input }), 'file')?.words[0];
    return onTerminal('ssh', [...(await this.argsFor(['-tt'])), `exec sh ${file}`], this.host.env, attachment);
  }

  private async argsFor(flags: string[], signal?: AbortSignal): Promise<string[]> {
    const { alias, options, settings } = this.host;
    const newer = Object.entries(NEWER_SETTINGS).flatMap(([name, value]) =>
      settings.has(name) && flags[0] !== '-W' ? ['-o', `${name}=${value}`] : [],
    );
    return [...options, ...CHANNEL_SETTINGS, ...newer, '-S', await this.master.ensure(signal), ...flags, '--', alias];
  }

  private takeSpare(): ChildProcessWithoutNullStreams | undefined {
    const { child, expiry } = this.spare ?? {};
    clearTimeout(expiry);
    this.spare = undefined;
    return child;
  }

  private start(args: string[]): ChildProcessWithoutNullStreams {
    return spawn('ssh', args, { env: this.host.env, cwd: '/', detached: true });
  }

  /** Gives a function that waits before the next try if its error is a refused channel, and else throws it. */
  private channelRetry(signal: AbortSignal | undefined): (error: unknown) => Promise<void> {
    const deadline = Date.now() + CHANNEL_WAIT_MS;
    let refusals = 0;
    return async (error) => {
      if (!(error instanceof CutShort) || error.begun || !NO_CHANNEL.test(error.stderr)) throw error;
      if (Date.now() > deadline) {
        const hint = 'Close some of the ssh sessions that share this connection.';
        throw new SortieError('unreachable', `${this.host.cluster} keeps refusing another ssh channel.`, hint);
      }
      // One refusal may only mean that this process's last channel is still closing.
      if (refusals > 0) writeFileSync(this.crowdedFile, '.');
      await sleep(backoff(refusals++, 50, 1000), signal);
    };
  }
}
