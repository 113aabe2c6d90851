import { connect } from 'node:net';
import { join } from 'node:path';
import { type ErrorKind, isKind, SortieError } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import { readCache, readTextIfAny, removeIfAny, writeAtomically } from '../../system/files.ts';
import { ownTemporaryFolder } from '../../system/folders.ts';
import { withLock } from '../../system/lock.ts';
import { runProgram } from '../../system/processes.ts';
import { startMaster } from './connect.ts';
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
  /** How many refusals came before this failure, since the last login. */
  earlier?: number;
}

/**
 * How long no new attempt follows each of several refusals in a row. Commands in a loop must not add up to a ban, and
 * some hosts count even a visit that offers no password.
 */
const REFUSAL_HOLDS_MS = [30_000, 120_000, 480_000];

/** The one connection to a host that all of this user's sortie processes share. */
export class Master {
  /** sortie's own control socket. Its lock and notes lie beside it. */
  readonly socket: string;
  private refusal: SortieError | undefined;
  private hasConnected = false;

  constructor(
    private readonly host: SshHost,
    private readonly home: string,
    private readonly prompting: Prompting,
  ) {
    const identity = ['user', 'hostname', 'port', 'proxyjump', 'proxycommand'].map((key) => host.settings.get(key));
    this.socket = join(socketFolder(), shortHash(home, identity));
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
    const hold = REFUSAL_HOLDS_MS.slice(0, (last?.earlier ?? 0) + 1).at(-1) ?? 0;
    const holds = last?.kind === 'login' && !mayPrompt && !this.prompting.login ? hold : 0;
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
      const earlier = (last?.earlier ?? 0) + Number(last?.kind === 'login');
      const failure: Failure = { at: Date.now(), kind: error.kind, message: error.message, hint: error.hint, earlier };
      writeAtomically(failureFile, JSON.stringify(failure));
      throw error;
    }
  }

  /** Tries without prompts first, unless the host is known to ask: that way needs no turn at the terminal. */
  private async login(mayPrompt: boolean, signal: AbortSignal | undefined): Promise<void> {
    const start = (prompts: boolean): Promise<void> =>
      startMaster(this.host, { socket: this.socket, home: this.home, prompts, signal });
    const asksFile = `${this.socket}.asks`;
    if (!mayPrompt || readTextIfAny(asksFile) === undefined) {
      try {
        return await start(false);
      } catch (error) {
        // A proxy that is not ssh has no known way to say that it wants a terminal.
        const proxyMayAsk = this.prompting.login && this.host.settings.has('proxycommand');
        if (isKind(error, 'login')) writeAtomically(asksFile, '');
        else if (!proxyMayAsk || !isKind(error, 'unreachable')) throw error;
        if (!mayPrompt) throw error;
      }
    }
    await withLock(join(socketFolder(), 'terminal.lock'), () => start(true), signal);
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
