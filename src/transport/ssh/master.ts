import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { type ErrorKind, isKind, SortieError } from '../../job/errors.ts';
import { shortHash } from '../../job/id.ts';
import { readCache, readTextIfAny, removeIfAny, writeAtomically } from '../../system/files.ts';
import { ownTemporaryFolder } from '../../system/folders.ts';
import { withLock } from '../../system/lock.ts';
import { runProgram } from '../../system/processes.ts';
import { throwIfInterrupted } from '../../system/time.ts';
import type { SshHost } from './host.ts';

/**
 * When ssh may ask for a password or a second factor. `login` is the user's explicit wish to log in,
 * so it also tries again straight after a refusal.
 */
export interface Prompting {
  allowed: boolean;
  login?: boolean;
}

interface Failure {
  at: number;
  kind: ErrorKind;
  message: string;
  hint?: string;
}

/** Commands that a script runs in a loop must not turn one refused login into many. */
const REFUSAL_HOLDS_MS = 30_000;
const LOGIN_DEADLINE_MS = 60_000;
const NEEDS_A_PERSON = /Permission denied|Host key verification failed|Too many authentication failures/i;

/** The one connection to a host that all of this user's sortie processes share. */
export class Master {
  /** sortie's own control socket. Its lock and notes lie beside it. */
  readonly socket: string;
  private readonly host: SshHost;
  private readonly prompting: Prompting;
  private refusal: SortieError | undefined;
  private hasConnected = false;

  constructor(host: SshHost, home: string, prompting: Prompting) {
    const identity = ['user', 'hostname', 'port', 'proxyjump', 'proxycommand'].map((key) => host.settings.get(key));
    this.socket = join(socketFolder(), shortHash(home, identity));
    this.host = host;
    this.prompting = prompting;
  }

  /** Gives a live control socket: the user's own if there is one, else sortie's, after logging in if need be. */
  async ensure(signal?: AbortSignal): Promise<string> {
    const asked = Date.now();
    const socket =
      (await this.findLive()) ?? (await withLock(`${this.socket}.lock`, () => this.loginOnce(asked, signal), signal));
    this.hasConnected = true;
    return socket;
  }

  /** Ends sortie's own connection, and says whether there was one. */
  async close(): Promise<boolean> {
    return (await isListening(this.socket)) && this.control('exit', this.socket);
  }

  /** As `ensure`, but it never logs in. */
  async findLive(): Promise<string | undefined> {
    const own = this.host.settings.get('controlpath');
    // Old releases of ssh print the path with its tokens unexpanded.
    if (own && (await (/^~|%/.test(own) ? this.control('check', own) : isListening(own)))) return own;
    return (await isListening(this.socket)) ? this.socket : undefined;
  }

  private async control(command: string, socket: string): Promise<boolean> {
    const { options, alias, env } = this.host;
    const args = [...options, '-S', socket, '-O', command, '--', alias];
    return (await runProgram('ssh', args, { env, timeoutMs: 5000 }))?.code === 0;
  }

  private async loginOnce(asked: number, signal: AbortSignal | undefined): Promise<string> {
    if (await isListening(this.socket)) return this.socket;
    if (this.refusal) throw this.refusal;
    // A prompt in the middle of a streaming log would be missed, and would hold the lock.
    const mayPrompt = this.prompting.allowed && !this.hasConnected;
    const failureFile = `${this.socket}.failure`;
    const last = readCache<Failure>(failureFile);
    const holds = last?.kind === 'login' && !mayPrompt && !this.prompting.login ? REFUSAL_HOLDS_MS : 0;
    if (last && last.at + holds > asked && !(mayPrompt && last.kind === 'login')) {
      throw new SortieError(last.kind, last.message, last.hint);
    }
    try {
      await this.login(mayPrompt, signal);
      removeIfAny(failureFile);
      return this.socket;
    } catch (error) {
      if (!isKind(error, 'login', 'unreachable')) throw error;
      if (error.kind === 'login') this.refusal = error;
      const failure: Failure = { at: Date.now(), kind: error.kind, message: error.message, hint: error.hint };
      writeAtomically(failureFile, JSON.stringify(failure));
      throw error;
    }
  }

  /** Tries without prompts first, unless the host is known to ask: that way needs no turn at the terminal. */
  private async login(mayPrompt: boolean, signal: AbortSignal | undefined): Promise<void> {
    const asksFile = `${this.socket}.asks`;
    if (!mayPrompt || readTextIfAny(asksFile) === undefined) {
      try {
        return await this.startSsh(false, signal);
      } catch (error) {
        if (!isKind(error, 'login')) throw error;
        writeAtomically(asksFile, '');
        if (!mayPrompt) throw error;
      }
    }
    await withLock(join(socketFolder(), 'terminal.lock'), () => this.startSsh(true, signal), signal);
  }

  private async startSsh(prompts: boolean, signal: AbortSignal | undefined): Promise<void> {
    const { cluster, alias, options, env, settings } = this.host;
    removeIfAny(this.socket);
    const settingsOfMaster = [
      'ControlMaster=yes',
      'ControlPersist=24h',
      'ServerAliveInterval=15',
      'ServerAliveCountMax=3',
      'ClearAllForwardings=yes',
      'RemoteCommand=none',
      ...(prompts ? [] : ['BatchMode=yes', 'LogLevel=ERROR']),
      ...(settings.get('connecttimeout') === 'none' ? ['ConnectTimeout=10'] : []),
    ];
    const args = [...options, ...settingsOfMaster.flatMap((setting) => ['-o', setting]), '-S', this.socket, '-fN'];
    // A file, since a jump host's ssh would hold a pipe open for the whole day.
    const logFile = `${this.socket}.log`;
    const log = openSync(logFile, 'w', 0o600);
    // That same ssh stays in the terminal's process group, where Ctrl-C must not end it.
    const child = spawn('/bin/sh', ['-c', `trap '' INT HUP; exec ssh "$@"`, 'sh', ...args, '--', alias], {
      // BatchMode does not reach a jump host's ssh, which could ask through a window.
      env: prompts ? env : { ...env, SSH_ASKPASS_REQUIRE: 'never' },
      cwd: '/',
      stdio: ['ignore', 'ignore', prompts ? 'inherit' : log],
      detached: !prompts,
      timeout: prompts ? undefined : LOGIN_DEADLINE_MS,
      signal,
    });
    closeSync(log);
    const code = await new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
    throwIfInterrupted(signal);
    if (code === 0) return;
    const said = readTextIfAny(logFile)?.trim().split(/\r?\n/).slice(-2).join(' ') || 'ssh gave up';
    if (prompts)
      throw new SortieError('login', `Could not log in to ${cluster}.`, `Try again: sortie login ${cluster}`);
    if (NEEDS_A_PERSON.test(said)) {
      throw new SortieError(
        'login',
        `${cluster} needs a login: ${said}`,
        `In a terminal, run: sortie login ${cluster}`,
      );
    }
    throw new SortieError('unreachable', `Cannot reach ${cluster}: ${said}`, `Check that \`ssh ${alias}\` works.`);
  }
}

function socketFolder(): string {
  const { path, isPrivate } = ownTemporaryFolder();
  if (isPrivate) return path;
  throw new SortieError('storage', `${path} is not a folder that only you can enter.`, 'Remove it, and try again.');
}

function isListening(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(socket, () => {
      probe.destroy();
      resolve(true);
    });
    // A full backlog means a busy master, not a dead one.
    probe.on('error', (error: NodeJS.ErrnoException) => resolve(error.code === 'EAGAIN'));
  });
}
