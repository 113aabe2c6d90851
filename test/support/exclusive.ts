import { chownSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hostPath } from './testbed.ts';

/** How many spare accounts each host has with a shell, as in `testbed/slurm/accounts.sh`. */
const SPARES = { bash: 6, zsh: 6, tcsh: 6, fish: 1, dash: 1 };

export type LoginShell = keyof typeof SPARES;

export interface Taken {
  name: string;
  release(): void;
}

/** An account whose home a test may rewrite. */
export interface SpareAccount {
  alias: string;
  user: string;
  /** Writes a file of the home, such as `.zprofile`, as the account's own. */
  write(name: string, text: string): void;
  release(): void;
}

/** Waits for one of these names to be free on the machine. An abstract socket holds it, and goes with a killed test. */
export async function takeOneOf(names: string[]): Promise<Taken> {
  for (;;) {
    for (const name of names) {
      const server = createServer().unref();
      const held = await new Promise<boolean>((resolve) => {
        server.once('error', () => resolve(false)).listen(`\0testbed-${name}`, () => resolve(true));
      });
      if (held) return { name, release: () => void server.close() };
    }
    await sleep(200);
  }
}

/** Takes a spare account, whose home then holds only `.ssh`. */
export async function takeAccount(host: string, shell: LoginShell): Promise<SpareAccount> {
  const aliases = Array.from({ length: SPARES[shell] }, (_, index) => `${host}-${shell}${index + 1}`);
  const { name: alias, release } = await takeOneOf(aliases);
  const user = alias.replace(host, 'ada');
  const home = hostPath(host, `/home/${user}`);
  const { uid, gid } = statSync(home);
  for (const name of readdirSync(home)) if (name !== '.ssh') rmSync(join(home, name), { recursive: true, force: true });
  const write = (name: string, text: string): void => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
    for (let path = join(home, name); path !== home; path = dirname(path)) chownSync(path, uid, gid);
  };
  return { alias, user, write, release };
}
