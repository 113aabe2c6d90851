import { appendFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf, SortieError, usageError } from '../../errors.ts';
import { type Job, type Options, sbatch } from '../../index.ts';
import { temporaryBeside } from '../../system/files.ts';
import { makeFolder } from '../../system/folders.ts';
import { isPresent } from '../../system/local-paths.ts';
import { withLock } from '../../system/lock.ts';
import { ifPresent, readTextFile } from '../../system/text-file.ts';
import type { Known } from './known.ts';
import { readerOf } from './reader.ts';
import type { Script } from './script.ts';

const CONFIG_BYTES = 16 * 1024 ** 2;

export interface Contents {
  known: Known;
  configJson: string;
  script: Script;
}

/** `DUMP_DIR/JOB_NAME`, which the trainer gets as its argument. */
export class JobFolder {
  /** As the user gave it. */
  readonly name: string;
  readonly #path: string;
  readonly #contents: Contents;
  readonly #options: Options & { cwd: string };

  constructor(contents: Contents, options: Options & { cwd: string }) {
    this.name = join(contents.known.dumpDir, contents.known.jobName);
    this.#path = resolve(options.cwd, this.name);
    this.#contents = contents;
    this.#options = options;
  }

  /** The template may call the job something other than `job_name`. */
  get jobName(): string {
    const { script, known } = this.#contents;
    return sbatch.valueIn(script.directives, 'job-name') ?? known.jobName;
  }

  get exists(): boolean {
    return isPresent(this.#path);
  }

  /** The real path, by which the folder's jobs are recognised. */
  get scriptPath(): string {
    return join(realpathSync(this.#path), 'slurm.sh');
  }

  /** Writes the folder, and lets no other call change it until `use` has returned. */
  async writeThen<T>(use: () => Promise<T>): Promise<T> {
    try {
      makeFolder(this.#path);
      const work = async (): Promise<T> => {
        await this.#checkOtherJobs();
        this.#write();
        return use();
      };
      return await withLock(join(this.#path, '.lock'), work, this.#options.signal);
    } catch (error) {
      if (!(error instanceof Error && 'syscall' in error)) throw error;
      const message = `Cannot write the job folder ${this.name}: ${messageOf(error)}.`;
      throw new SortieError('storage', message, 'Check dump_dir.', { cause: error });
    }
  }

  /** The job is queued by now, so a failure here must not look like a failed submission. */
  record(job: Job): void {
    try {
      appendFileSync(join(this.#path, 'job_ids.txt'), `${job.nativeId} ${job.id}\n`);
    } catch (error) {
      this.#options.onNote?.(`${job.id} is not noted in ${this.name}: ${messageOf(error)}.`);
    }
  }

  async #checkOtherJobs(): Promise<void> {
    const old = ifPresent(() => readTextFile(join(this.#path, 'config.json'), 'file', CONFIG_BYTES));
    if (old === undefined) return;
    const reader = await readerOf(this.scriptPath, this.#options);
    if (!reader) return;
    if (old.trimEnd() === this.#contents.configJson) {
      // Allowed, as people queue a job's successor this way.
      this.#options.onNote?.(`${reader.name} is ${reader.state} in ${this.name} too, with the same checkpoints.`);
      return;
    }
    throw usageError(
      `${reader.name} is ${reader.state}, and reads the config.json in ${this.name}, which this would change.`,
      `Give another --job-name, or first run: ${reader.cancel}`,
    );
  }

  #write(): void {
    const { known, configJson, script } = this.#contents;
    for (const name of known.subfolders) makeFolder(resolve(this.#path, name));
    for (const [name, text] of Object.entries({ 'config.json': configJson, 'slurm.sh': script.text })) {
      // Not writeAtomically, whose files are private: a group shares these folders.
      const temporary = temporaryBeside(join(this.#path, name));
      writeFileSync(temporary, text);
      renameSync(temporary, join(this.#path, name));
    }
  }
}
