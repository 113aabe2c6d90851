import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { quoteAll } from '../../src/text/shell-words.ts';

const MAIN = join(import.meta.dirname, 'stand-ins/runai/main.py');
/** Past any version manager's shim, which would take longer than the stand-in itself. */
const PYTHON = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();

/** One installation of the stand-in `runai`, with a login to the project `ada`. */
export class StandInRunai {
  readonly folder = mkdtempSync(join(tmpdir(), 'sortie-runai-'));
  readonly id = basename(this.folder);
  readonly program = join(this.folder, 'runai');
  private readonly settings: object;

  /** `access` is the `kubeconfig` and `kubectl` with which it runs workloads. */
  constructor(generation, access = {}) {
    this.settings = { id: this.id, ...access };
    writeFileSync(join(this.folder, 'calls.jsonl'), '');
    this.install(generation);
  }

  /** Replaces the binary, as an update does. `release` may be 3, for v2 as Run:ai 3.0 has it. */
  install(generation, release?) {
    this.set({ generation, release });
    const words = quoteAll([PYTHON, '-BES', MAIN, this.folder]);
    writeFileSync(`${this.program}.new`, `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o755 });
    renameSync(`${this.program}.new`, this.program);
  }

  /** `logged out`, `no rights`, `outage`, `strange output`, `lost request` (once), `lost reply`, `odd refusal`, or nothing. */
  suffer(trouble?) {
    this.set({ trouble });
  }

  /** The arguments of every call so far. */
  get calls(): string[][] {
    const lines = readFileSync(join(this.folder, 'calls.jsonl'), 'utf8').split('\n');
    return lines.slice(0, -1).map((line) => JSON.parse(line));
  }

  get submissions() {
    return this.calls.filter((words) => words.includes('--label'));
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private set(settings) {
    const file = join(this.folder, 'settings.json');
    writeFileSync(`${file}.new`, JSON.stringify(Object.assign(this.settings, settings)));
    renameSync(`${file}.new`, file);
  }
}
