import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Grounds } from './grounds.ts';

export const SORTIE_FAILED = 125;
export const REPORT_OF_LOSS = /Part of the log was lost/i;

/** What a user saw of one command. `code` is `null` if it was killed. */
export interface Seen {
  args: string[];
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs the built command on the soak's grounds. */
export class Clients {
  private readonly dist: string;
  private readonly grounds: Grounds;

  constructor(dist: string, grounds: Grounds) {
    this.dist = dist;
    this.grounds = grounds;
  }

  /** It is killed when `signal` aborts. */
  async sortie(args: string[], signal: AbortSignal, cwd = this.grounds.folder): Promise<Seen> {
    const { PATH, HOME } = process.env;
    const env = { PATH, HOME, SORTIE_HOME: this.grounds.home, SORTIE_CONFIG: this.grounds.configFile };
    const child = spawn(join(this.dist, 'sortie.cjs'), args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
    const kill = () => child.kill('SIGKILL');
    if (signal.aborted) kill();
    signal.addEventListener('abort', kill);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    signal.removeEventListener('abort', kill);
    return { args, code, stdout, stderr };
  }

  /** Kills this soak's keepers, and gives their number. */
  killKeepers() {
    const own = `${join(this.dist, 'keeper.cjs')}\0${this.grounds.home}\0`;
    return readdirSync('/proc').filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(own) && process.kill(Number(pid), 'SIGKILL');
      } catch {
        return false;
      }
    }).length;
  }
}

/** Aborts after a time, or with `signal`. Node 20 may collect the timer of an `AbortSignal.timeout` that only `any` holds. */
export function within(ms: number | undefined, signal: AbortSignal) {
  if (ms === undefined) return signal;
  const timer = new AbortController();
  setTimeout(() => timer.abort(), ms).unref();
  return AbortSignal.any([signal, timer.signal]);
}
