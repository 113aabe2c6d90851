import { Readable, Writable } from 'node:stream';
import { SortieError } from '../../errors.ts';
import { type JobRequest, loginRun } from '../../index.ts';
import type { Project } from './project.ts';

/** A user's defaults for squeue can hide their jobs. */
const UNFILTER = 'unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_STATES\n';

export interface LoginCall {
  shell?: 'sh' | 'bash';
  stdin?: Readable;
  paths?: JobRequest['paths'];
  /** Whether the user may be asked to log in. */
  mayPrompt?: boolean;
}

/** Runs shell text in the user's home on a login node, with their login's environment. Nothing is uploaded. */
export async function runInHome(
  project: Project,
  cluster: string,
  script: string,
  call: LoginCall = {},
): Promise<{ code: number; stdout: string; stderr: string }> {
  const { shell = 'sh', stdin = Readable.from([]), paths, mayPrompt } = call;
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  const into = (chunks: Buffer[]): Writable =>
    new Writable({
      write(chunk, _, done) {
        chunks.push(chunk);
        done();
      },
    });
  const { options } = project;
  const code = await loginRun(
    { on: cluster, command: [shell, '-c', script], workdir: '~', paths, requireClean: false },
    {
      ...options,
      interactive: mayPrompt && options.interactive,
      outsideImage: true,
      stdin,
      stdout: into(out),
      stderr: into(err),
    },
  );
  return { code, stdout: Buffer.concat(out).toString(), stderr: Buffer.concat(err).toString() };
}

/** As `runInHome`, for a script that must succeed. `reply` gives what follows `@word` on the lines that start with it. */
export async function askInHome(
  project: Project,
  cluster: string,
  script: string,
  call?: LoginCall,
): Promise<{ reply(word: string): string[]; stderr: string }> {
  const { code, stdout, stderr } = await runInHome(project, cluster, `${UNFILTER}${script}`, call);
  if (code !== 0) throw new SortieError('cluster', `${cluster}: ${stderr.trim() || `a step ended with ${code}.`}`);
  const lines = stdout.split('\n');
  const reply = (word: string): string[] =>
    lines.filter((line) => `${line} `.startsWith(`@${word} `)).map((line) => line.slice(word.length + 2));
  return { reply, stderr };
}
