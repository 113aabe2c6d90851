import { list, type Options } from '../../index.ts';
import { realPathIfAny } from '../../system/local-paths.ts';
import { runProgram } from '../../system/processes.ts';
import { quote } from '../../text/shell-words.ts';

/** A job that may yet read its folder's config.json. */
export interface Reader {
  name: string;
  state: string;
  /** The command that cancels it. */
  cancel: string;
}

const QUEUE_PATIENCE_MS = 20_000;

/** An unfinished job of this script, which is a real path. It may be one that submit.py or sbatch sent. */
export async function readerOf(script: string, options: Options): Promise<Reader | undefined> {
  const jobs = (await list({ ...options, onNote: undefined })).filter(({ command }) => command === quote(script));
  const own = jobs.find(({ exitCode }) => exitCode === null);
  if (own) return { name: own.id, state: own.state, cancel: `sortie cancel ${own.id}` };

  const words = ['--noheader', '--me', '--states=PENDING,CONFIGURING,RUNNING,SUSPENDED', '--format=%i %T %o'];
  // A dry run needs no Slurm, so one that is missing or silent has no jobs.
  const queue = await runProgram('squeue', words, { env: options.env, timeoutMs: QUEUE_PATIENCE_MS });
  const [, id, state] =
    [...String(queue?.stdout ?? '').matchAll(/^(\d+)\S* (\S+) (.*\/slurm\.sh)$/gm)].find(
      ([, id, , path = '']) => realPathIfAny(path) === script && !jobs.some(({ nativeId }) => nativeId === id),
    ) ?? [];
  if (!id) return undefined;
  return { name: `Slurm's job ${id}`, state: state === 'PENDING' ? 'queued' : 'running', cancel: `scancel ${id}` };
}
