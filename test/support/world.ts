import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { stringify } from 'smol-toml';
import { test as base, inject } from 'vitest';
import { cleanUp } from './clean-up.ts';
import { pathsIn } from './tree.ts';

/** A user of sortie: a project folder, a state folder and a configuration that no other test shares. */
export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'sortie-test-')));
  readonly project = join(this.root, 'project');
  readonly home = join(this.root, 'state');
  readonly configFile = join(this.root, 'config.toml');
  readonly env: NodeJS.ProcessEnv;
  private readonly children = new Set();

  constructor() {
    const ambient = Object.entries(process.env).filter(([name]) => !/^(SORTIE_|NODE_|GIT_|CUDA_|KUBE)/.test(name));
    // The project's file is the test's own. Tests of trust unset the variable.
    const own = { SORTIE_HOME: this.home, SORTIE_CONFIG: this.configFile, SORTIE_TRUST: '1' };
    this.env = { ...Object.fromEntries(ambient), ...own };
    mkdirSync(this.project);
    this.configure({});
  }

  /** Replaces the user's configuration. */
  configure(config) {
    writeFileSync(this.configFile, stringify(config));
  }

  /** Makes `cluster` the only cluster and the default one, under this name. */
  use(name, cluster) {
    this.configure({ defaults: { on: name }, clusters: { [name]: cluster } });
  }

  write(files, mode?) {
    for (const [path, content] of Object.entries<string | Buffer>(files)) {
      mkdirSync(dirname(join(this.project, path)), { recursive: true });
      writeFileSync(join(this.project, path), content, { mode });
    }
  }

  git(...args) {
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.org', '-c', 'commit.gpgsign=false'];
    return execFileSync('git', [...identity, ...args], { cwd: this.project, env: this.env, encoding: 'utf8' }).trim();
  }

  /** Commits all that is in the project, and gives the commit. */
  commit(cwd = this.project) {
    this.git('-C', cwd, 'init', '-q');
    this.git('-C', cwd, 'add', '-A');
    this.git('-C', cwd, 'commit', '-q', '-m', 'Change');
    return this.git('-C', cwd, 'rev-parse', 'HEAD');
  }

  /**
   * Starts the built command. `stdout` and `stderr` grow as it prints, and `done` gives them with the exit code.
   * `through` is a program that gets the command's words as its arguments.
   */
  start(args, { env = {}, cwd = this.project, through = [] } = {}) {
    const [program, ...words] = [...through, commandPath(), ...args];
    const child = spawn(program, words, {
      cwd,
      env: { ...this.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.children.add(child);
    const running = { child, stdout: '', stderr: '', done: undefined as unknown as Promise<Ended> };
    child.stdout.setEncoding('utf8').on('data', (text) => {
      running.stdout += text;
    });
    child.stderr.setEncoding('utf8').on('data', (text) => {
      running.stderr += text;
    });
    running.done = new Promise((resolve) => {
      child.on('close', (code) => {
        this.children.delete(child);
        resolve({ code, stdout: running.stdout, stderr: running.stderr });
      });
    });
    return running;
  }

  sortie(args, options?) {
    return this.start(args, options).done;
  }

  /** Runs a command with `--json`, and gives the value that it prints. */
  async json([command, ...rest], options?) {
    const { stdout, stderr } = await this.sortie([command, '--json', ...rest], options);
    const value = JSON.parse(stdout);
    if (value.error) throw new Error(`sortie ${command} failed: ${stderr}`);
    return value;
  }

  /** Submits with `-d`, and gives the id. */
  async submit(args, options?) {
    return (await this.json(['run', '-d', ...args], options)).id;
  }

  /** Waits until a job is in this state, and gives the job. */
  reaches(id, state) {
    return until(`${id} to be ${state}`, async () => {
      const job = await this.json(['status', id]);
      if (job.exitCode !== null && job.state !== state) throw new Error(`${id} ended as ${JSON.stringify(job)}`);
      return job.state === state && job;
    });
  }

  output(id, path) {
    return readFileSync(join(this.project, 'sortie-runs', id, path), 'utf8');
  }

  /** The files and links that came home from a job, without its log. */
  outputs(id) {
    return pathsIn(join(this.project, 'sortie-runs', id)).filter((path) => path !== 'sortie.log');
  }

  /** Waits until a job's log holds this text. */
  prints(id, text) {
    return until(`${id} to print ${text}`, async () => (await this.sortie(['logs', id])).stdout.includes(text));
  }

  /** Leaves no job, process, connection or file behind. */
  async dispose(afterCancelling = async () => {}) {
    for (const child of this.children) child.kill('SIGKILL');
    const jobs = await this.json(['ls']).catch(() => []);
    const open = jobs.filter(({ exitCode }) => exitCode === null).map(({ id }) => id);
    if (open.length) await this.sortie(['cancel', ...open]);
    await afterCancelling();
    if (readFileSync(this.configFile, 'utf8').includes('ssh')) await this.sortie(['logout']);
    await cleanUp(this.root);
  }
}

interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
}

export function commandPath() {
  return join(inject('dist'), 'sortie.cjs');
}

/** `test('...', async ({ world, expect }) => ...)` gets a fresh world. */
export const test = base.extend<{ world: World }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  world: async ({}, use) => {
    const world = new World();
    await use(world);
    await world.dispose();
  },
});

/** Polls until `probe` gives a truthy value, and gives that. The deadline is far off: it only ends a hang. */
export async function until(what, probe, deadlineMs = 90_000) {
  // Most probes start a process, so a long wait at a fixed pace would starve what it waits for.
  const pause = (waited) => delay(Math.min(1000, 200 + waited / 8));
  for (const start = Date.now(); Date.now() < start + deadlineMs; await pause(Date.now() - start)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}`);
}
