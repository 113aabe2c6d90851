import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';

export const COMMAND = join(import.meta.dirname, '../../dist/sortie.cjs');

/** One case's project, state and configuration, and the programs that it runs among them. */
export class Workspace {
  root = mkdtempSync(join(tmpdir(), 'sortie-bench-'));
  project = join(this.root, 'project');
  home = join(this.root, 'state');
  #cleanUps = [];
  // NODE_EXTRA_CA_CERTS slows every start of Node, which would flatter the ratios.
  #env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(NODE_|SORTIE_|GIT_)/.test(name))),
    SORTIE_HOME: this.home,
    SORTIE_CONFIG: join(this.root, 'config.toml'),
  };

  constructor() {
    mkdirSync(this.project);
    this.configure({});
  }

  configure(config) {
    writeFileSync(this.#env.SORTIE_CONFIG, stringify(config));
  }

  write(path, content) {
    mkdirSync(dirname(join(this.project, path)), { recursive: true });
    writeFileSync(join(this.project, path), content);
  }

  /** Runs a program in the project, and gives its time and its stdout, unless `onOutput` takes that. */
  async run([program, ...args], { onOutput, env } = {}) {
    const started = performance.now();
    const options = { cwd: this.project, env: { ...this.#env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] };
    const child = spawn(program, args, options);
    const [stdout, stderr] = [[], []];
    child.stdout.on('data', onOutput ?? ((chunk) => stdout.push(chunk)));
    child.stderr.on('data', (chunk) => stderr.push(chunk));
    const [code, signal] = await once(child, 'close');
    if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code ?? signal}:\n${stderr.join('')}`);
    return { ms: performance.now() - started, stdout: Buffer.concat(stdout).toString() };
  }

  sortie(args) {
    return this.run([COMMAND, ...args]);
  }

  /** The latest clean-up runs first. */
  onDispose(cleanUp) {
    this.#cleanUps.unshift(cleanUp);
  }

  async dispose() {
    for (const cleanUp of this.#cleanUps) {
      await cleanUp().catch((error) => console.error(`Could not clean up: ${error.message}`));
    }
    rmSync(this.root, { recursive: true, force: true });
  }
}
