import { randomInt } from 'node:crypto';
import { join, resolve } from 'node:path';
import { usageError } from '../../errors.ts';
import type { JobRequest } from '../../index.ts';
import { isFolder } from '../../system/local-paths.ts';
import { QUEUES } from './site.ts';
import type { Variables } from './variables.ts';

const DEFAULT_SECONDS = 900;
/** Kubernetes puts a Job's name in a label of its pods. */
const JOB_NAME = /^(?=.{1,63}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export interface Waiting {
  /** How long to follow a job once it runs. Without it, or at 0, the job's own time limit bounds the wait. */
  seconds?: number;
  deletes: boolean;
}

export interface Settings {
  request: JobRequest & { name: string };
  /** The LocalQueue of a job that names a type of GPU, and asks for none. */
  queue?: string;
  /** The folder that is sent, unless `CONTEXT=0`. */
  context?: string;
  jobsDir: string;
  /** Left out under `WAIT=0`. */
  waiting?: Waiting;
  isVerbose: boolean;
}

/** Checks all of brun's variables, and turns them into a request. Its words are one line for `shell`, by default `sh`. */
export function readSettings(variables: Variables, words: string[], cwd: string, shell?: string): Settings {
  if (!words.join('').trim()) throw usageError('There is no command to run.', 'Try: brun ./hello');
  const gpu = variables.text('GPU') ?? 'v100';
  if (!Object.hasOwn(QUEUES, gpu))
    throw variables.refuse('GPU', 'has no queue', `Choose one of ${Object.keys(QUEUES).join(', ')}.`);
  const name = jobName(variables, gpu);
  const context = variables.isOn('CONTEXT', true) ? contextFolder(variables, cwd) : undefined;
  const jobsDir = resolve(cwd, variables.text('JOBS_DIR') ?? variables.text('JOBS_DIR_NAME') ?? 'jobs');
  const waiting = readWaiting(variables);
  const line = words.join(' ');
  const gpus = gpu === 'none' ? 0 : gpuCount(variables);
  const request: Settings['request'] = {
    command: shell ? [shell, '-c', line] : line,
    name,
    nativeName: name,
    image: variables.text('IMAGE'),
    time: `${variables.count('MAX_SEC') ?? DEFAULT_SECONDS}s`,
    gpus: gpus && `${gpu}:${gpus}`,
    ...(gpu === 'none' && { cpus: 1, memory: '1G' }),
    // The pod expands `$PWD`, to the image's own working folder.
    ...(context ? { sync: 'snapshot', outputDir: join(jobsDir, name) } : { sync: 'none', workdir: '$PWD' }),
  };
  return {
    request,
    queue: gpus || gpu === 'none' ? undefined : QUEUES[gpu as keyof typeof QUEUES],
    context,
    jobsDir,
    waiting: variables.isOn('WAIT', true) ? waiting : undefined,
    isVerbose: isVerbose(variables),
  };
}

export function readWaiting(variables: Variables): Waiting {
  return { seconds: variables.count('JOB_WAIT_TMOUT', 0), deletes: variables.isOn('JOB_DELETE', true) };
}

export function isVerbose(variables: Variables): boolean {
  return variables.isOn('VERBOSE', false);
}

function jobName(variables: Variables, gpu: string): string {
  // Random, since process ids repeat from one workbench to the next.
  const id = variables.text('JOBID') ?? variables.text('JOB_ID') ?? randomInt(10 ** 8, 10 ** 9);
  const name = variables.text('JOB') ?? `${variables.text('NAME') ?? 'job'}-${gpu}-${id}`;
  if (JOB_NAME.test(name)) return name;
  const sources = variables.text('JOB') ? 'JOB' : `${variables.spell('NAME')} and ${variables.spell('JOBID')}`;
  throw usageError(
    `A Job cannot have the name ${JSON.stringify(name)}.`,
    `Check ${sources}. A name has at most 63 lower-case letters, digits and inner dashes.`,
  );
}

/** Kubernetes gives out GPUs only where the request equals the limit, so either one sets both. */
function gpuCount(variables: Variables): number {
  const [request, limit] = [variables.count('GPU_NUMREQ', 0), variables.count('GPU_NUMLIM', 0)];
  if (request === undefined || limit === undefined || request === limit) return request ?? limit ?? 1;
  throw variables.refuse(
    'GPU_NUMLIM',
    `differs from ${variables.spell('GPU_NUMREQ')}, which is ${request}`,
    "A pod's request and limit for GPUs must be equal. Set just one.",
  );
}

function contextFolder(variables: Variables, cwd: string): string {
  const folder = resolve(cwd, variables.text('CONTEXT_DIR') ?? '.');
  if (isFolder(folder)) return folder;
  throw variables.refuse('CONTEXT_DIR', 'is not a folder', 'Name the folder to send, or set CONTEXT=0.');
}
