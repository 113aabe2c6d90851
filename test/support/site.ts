import { execFile } from 'node:child_process';
import { chownSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type LoginShell, type SpareAccount, type Taken, takeAccount, takeOneOf } from './exclusive.ts';
import { admin, hostPath, slurmCluster, testbedEnv } from './testbed.ts';
import { test as base, until, type World } from './world.ts';

/** A test's own corner of a Slurm host: a folder on scratch with a root, shims and files that both sides see. */
export class Site {
  readonly alias: string;
  readonly host: string;
  readonly user: string;
  /** As the host sees it. */
  readonly dir: string;
  private readonly world: World;
  private settings = {};

  constructor(world, alias, settings = {}) {
    this.world = world;
    this.alias = alias;
    this.host = alias.split('-')[0];
    this.user = /-((ba|z|tc|fi|da)sh\d?|exec)$/.test(alias) ? alias.replace(this.host, 'ada') : 'ada';
    const scratch = hostPath(this.host, `/scratch/${this.user}`);
    const folder = mkdtempSync(join(scratch, 'site-'));
    chownSync(folder, statSync(scratch).uid, statSync(scratch).gid);
    this.dir = `/scratch/${this.user}/${basename(folder)}`;
    this.configure({ root: `${this.dir}/root`, ...settings });
  }

  /** Adds to the cluster's table. The cluster has its alias for a name. */
  configure(settings) {
    Object.assign(this.settings, settings);
    this.world.use(this.alias, slurmCluster(this.alias, this.settings));
  }

  /** Where the client sees a file of the folder. */
  path(name) {
    return hostPath(this.host, `${this.dir}/${name}`);
  }

  write(name, text = '') {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text, { mode: 0o755 });
  }

  remove(name) {
    rmSync(this.path(name), { recursive: true, force: true });
  }

  lines(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8').split('\n').slice(0, -1) : [];
  }

  appears(name) {
    return until(`${name} on ${this.host}`, () => existsSync(this.path(name)));
  }

  /** Shell text that blocks until the test writes this file, or is over. */
  gate(name = 'go') {
    return `until [ -e ${this.dir}/${name} ] || [ ! -d ${this.dir} ]; do sleep 0.2; done`;
  }

  /** Puts a script ahead of a command, for this cluster alone. It may use `$real`, and `$here` for the folder. */
  shim(command, body) {
    this.write(`bin/${command}`, `#!/bin/sh\nreal=/usr/bin/${command} here=${this.dir}\n${body}\n`);
    this.configure({ login_setup: `PATH=${this.dir}/bin:$PATH` });
  }

  async admin(line) {
    return (await admin(this.host, line)).trim();
  }

  /** Runs a script as the user, over a connection of its own. */
  async ssh(script) {
    const running = promisify(execFile)('ssh', ['-F', testbedEnv.TESTBED_SSH_CONFIG, this.alias, 'sh']);
    running.child.stdin.end(script);
    return (await running).stdout;
  }

  /** The native ids of the jobs with these names that Slurm has not finished with. */
  async live(...ids) {
    return (await this.admin(`squeue --all -h -o %i --name=${ids.join(',')}`)).split('\n').filter(Boolean);
  }

  drained(...ids) {
    return until(`${ids} to leave the queue`, async () => (await this.live(...ids)).length === 0);
  }

  /** Only beta forgets a job soon. */
  forgotten(...ids) {
    const line = `squeue --all -h -t all -o %i --name=${ids.join(',')}`;
    return until(`Slurm to forget ${ids}`, async () => !(await this.admin(line)));
  }

  /** One field of `scontrol show job`. */
  async field({ nativeId }, name) {
    return new RegExp(`(?:^| )${name}=(\\S*)`).exec(await this.admin(`scontrol -o show job ${nativeId}`))?.[1];
  }
}

/** The world cancels its jobs first, as they need their folders, accounts and nodes. */
async function disposeEarly(world: World): Promise<void> {
  await world.dispose();
  world.dispose = async () => {};
}

interface Fixtures {
  /** Makes that host the world's default cluster. */
  siteOn(alias: string, settings?: object): Site;
  /** Gives the test an account to itself. */
  spareAccount(host: string, shell: LoginShell): Promise<SpareAccount>;
  /** Gives the test to itself the nodes of the partitions `grace`, `scavenger` and `owner`. */
  takeOwnedNodes(host: string): Promise<void>;
}

export const test = base.extend<Fixtures>({
  spareAccount: async ({ world }, use) => {
    const accounts: SpareAccount[] = [];
    await use(async (host, shell) => {
      const account = await takeAccount(host, shell);
      accounts.push(account);
      return account;
    });
    await disposeEarly(world);
    for (const account of accounts) account.release();
  },
  takeOwnedNodes: async ({ world }, use) => {
    const taken: Taken[] = [];
    await use(async (host) => void taken.push(await takeOneOf([`${host}-owned-nodes`])));
    await disposeEarly(world);
    for (const nodes of taken) nodes.release();
  },
  siteOn: async ({ world }, use) => {
    const sites: Site[] = [];
    await use((alias, settings) => {
      sites.push(new Site(world, alias, settings));
      return sites.at(-1);
    });
    await disposeEarly(world);
    for (const site of sites) rmSync(site.path(''), { recursive: true, force: true, maxRetries: 3 });
  },
});

export const BOTH = ['alpha', 'beta'];
export const HELD = '--sbatch=--hold';

/** The end of a `run` command line. */
export function sh(line) {
  return ['--', 'sh', '-c', line];
}

/** Waits until a command that `world.start` gave has printed this text. */
export function prints(running, text, stream = 'stdout') {
  return until(`${JSON.stringify(text)} on ${stream}`, () => {
    if (running[stream].includes(text)) return true;
    if (running.child.exitCode !== null) throw new Error(`It ended first:\n${running.stdout}\n${running.stderr ?? ''}`);
  });
}

/** Waits until a job matches, and gives the job. */
export function becomes(world, id, matches, deadlineMs?) {
  return until(
    `${id} to match ${matches}`,
    async () => {
      const job = await world.json(['status', id]);
      if (matches(job)) return job;
      if (job.exitCode !== null) throw new Error(`${id} ended as ${JSON.stringify(job)}`);
    },
    deadlineMs,
  );
}

export function ends(world, id) {
  return becomes(world, id, ({ exitCode }) => exitCode !== null);
}

/** A job that prints the lines 1 to `count`, and waits after each third for the files `second` and `third`. */
export function countingJob(site, count = 3000) {
  const third = count / 3;
  const parts = [`seq ${third}`, site.gate('second'), `seq ${third + 1} ${2 * third}`, `touch ${site.dir}/printed`];
  const line = [...parts, site.gate('third'), `seq ${2 * third + 1} ${count}`, 'exit 3'].join('; ');
  return { args: sh(line), log: Array.from({ length: count }, (_, index) => `${index + 1}\n`).join('') };
}
