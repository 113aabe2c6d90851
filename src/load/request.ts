import { resolve } from 'node:path';
import { type JobRequest, readTextFile } from '../config/index.ts';
import { messageOf, usageError } from '../job/errors.ts';
import type { Workload } from '../job/load-plan.ts';
import { nearest } from '../job/suggest.ts';
import { parseDuration } from '../job/units.ts';
import type { Arrivals } from './format.ts';

const MOST_WORKLOADS = 100_000;
/** Node's timers overflow after 24 days. */
const LONGEST_DAYS = 20;
const MANIFEST_BYTES = 1024 ** 2;
const TYPES = ['training', 'interactive', 'distributed'] as const;
const GOALS = ['created', 'admitted', 'scheduled', 'started', 'finished'] as const;

/** The job's own fields say what each workload asks for. With `job`, `command` or `script`, each is such a job. */
export interface LoadRequest extends JobRequest {
  /** The folder for the results. */
  out: string;
  count?: string | number;
  /** The kind of sleeper: `training` (the default), `interactive` or `distributed`. */
  type?: string;
  /** How long each sleeps. `1s` by default. */
  sleep?: string;
  /** Gives each sleeper an ephemeral volume of this size. */
  volume?: string;
  /** A file with one Kubernetes object, to send in place of the sleeper. */
  manifest?: string;
  /** At most one of these three. By default, 8 at once. */
  concurrency?: string | number;
  batch?: string | number;
  rate?: string | number;
  /** Between batches. */
  delay?: string;
  /** For one submission. `60s` by default. */
  timeout?: string;
  /** The stage to wait for (`finished`), and for how long after the last submission (`5m`). */
  until?: string;
  wait?: string;
  submitOnly?: boolean;
  /** Leave the workloads in place. */
  keep?: boolean;
  /** Complete the run in `out`, with the settings that it has. */
  resume?: boolean;
}

export function countOfRequest({ count }: LoadRequest): number {
  if (count === undefined) throw usageError('A load test needs a number of workloads.', 'Add --count N.');
  const number = wholeNumber('--count', count);
  if (number <= MOST_WORKLOADS) return number;
  throw usageError(
    `--count: a run has at most ${MOST_WORKLOADS.toLocaleString('en-US')} workloads.`,
    'Make several runs.',
  );
}

export function arrivalsOf({ concurrency, batch, rate, delay }: LoadRequest): Arrivals {
  if ([concurrency, batch, rate].filter((given) => given !== undefined).length > 1)
    throw usageError('--concurrency, --batch and --rate each set the arrivals.', 'Give one of them.');
  if (delay !== undefined && batch === undefined)
    throw usageError('--delay is the pause between batches.', 'Add --batch N.');
  if (batch !== undefined)
    return {
      kind: 'batches',
      size: wholeNumber('--batch', batch),
      delaySeconds: secondsOf('--delay', delay ?? '0s', true),
    };
  if (rate === undefined) return { kind: 'concurrency', concurrency: wholeNumber('--concurrency', concurrency ?? 8) };
  const [, amount, unit] = /^(\d*\.?\d+)(?:\/(s|m|min))?$/.exec(String(rate).trim()) ?? [];
  if (Number(amount) > 0) return { kind: 'rate', perSecond: Number(amount) / (unit?.startsWith('m') ? 60 : 1) };
  throw usageError(
    `--rate: ${JSON.stringify(rate)} is not a rate.`,
    'Write it like 50, 0.5 or 30/m. A bare number is per second.',
  );
}

export function goalOf({ until = 'finished', wait = '5m' }: LoadRequest): {
  stage: (typeof GOALS)[number];
  seconds: number;
} {
  return { stage: choice('--until', until, GOALS), seconds: secondsOf('--wait', wait, true) };
}

export async function workloadOf(request: LoadRequest, cwd: string): Promise<Workload> {
  const { job, command, script, manifest, type, sleep, volume } = request;
  const isJob = job !== undefined || Boolean(command?.length) || script !== undefined;
  if ([isJob, manifest !== undefined, (type ?? sleep ?? volume) !== undefined].filter(Boolean).length > 1)
    throw usageError(
      'A workload is a sleeper (--type, --sleep, --volume), a job, or a --manifest.',
      'Give the options of one.',
    );
  if (isJob) return { kind: 'job', name: job ?? script ?? 'the command' };
  if (manifest !== undefined)
    return { kind: 'manifest', file: manifest, object: await readManifest(resolve(cwd, manifest)) };
  return {
    kind: 'sleeper',
    type: choice('--type', type ?? 'training', TYPES),
    seconds: Math.ceil(secondsOf('--sleep', sleep ?? '1s', true)),
  };
}

/** What is left for the job's own settings. */
export function jobRequestOf(request: LoadRequest, workload: Workload): JobRequest {
  const {
    out,
    count,
    type,
    sleep,
    volume,
    manifest,
    concurrency,
    batch,
    rate,
    delay,
    timeout,
    until,
    wait,
    submitOnly,
    keep,
    resume,
    ...job
  } = request;
  if (workload.kind === 'job') return job;
  if (workload.kind === 'manifest') refuseBesideManifest(job);
  const isSpread = workload.kind === 'sleeper' && workload.type === 'distributed';
  return {
    ...job,
    nodes: job.nodes ?? (isSpread ? 2 : undefined),
    volumes: volume === undefined ? job.volumes : { ...job.volumes, '/ephemeral': { size: volume } },
    command: ['sleep', String(workload.kind === 'sleeper' ? workload.seconds : 0)],
    sync: 'snapshot',
  };
}

function refuseBesideManifest({ on, gpus, nodes, ...others }: JobRequest): void {
  const given = Object.entries(others).find(([, value]) => value !== undefined && String(value) !== '')?.[0];
  const unused = given ?? (String(on).includes('/') ? 'queue' : undefined);
  if (unused)
    throw usageError(
      `A manifest is sent as it is, so the ${unused} option would have no effect.`,
      'Put it in the manifest. Only --gpus and --nodes reach that, through its placeholders.',
    );
}

export function secondsOf(flag: string, text: string, allowZero = false): number {
  let problem = `it is longer than ${LONGEST_DAYS} days.`;
  try {
    const seconds = parseDuration(text, { allowZero });
    if (seconds <= LONGEST_DAYS * 86_400) return seconds;
  } catch (error) {
    problem = messageOf(error);
  }
  throw usageError(`${flag}: ${problem}`, 'Write it like 500ms, 30s or 5m.');
}

async function readManifest(path: string): Promise<Record<string, unknown>> {
  const { parseAllDocuments } = await import('yaml');
  const documents = parseAllDocuments(readTextFile(path, 'manifest', MANIFEST_BYTES), {
    version: '1.1',
    logLevel: 'silent',
  }).filter(({ contents }) => contents?.toString() !== 'null');
  const [document, another] = documents;
  if (document?.errors[0]) throw usageError(`${path}: ${document.errors[0].message.split('\n')[0]}`, 'Fix that line.');
  if (another)
    throw usageError(
      `${path} has ${documents.length} objects, and a workload is one.`,
      'Create the others beforehand.',
    );
  const object = document?.toJS();
  // YAML reads a bare {{name}} as a table inside a table.
  if (/"\{ ?\w+( ?\| ?number)?(: null)? ?\}":null/.test(JSON.stringify(object ?? null)))
    throw usageError(
      `${path} has a placeholder without quotes.`,
      'Write it like "{{name}}", or for a number "{{nodes|number}}".',
    );
  if (/^[\w.-]+(\/\w+)?$/.test(object?.apiVersion ?? '') && typeof object.kind === 'string') return object;
  throw usageError(`${path} is not a Kubernetes object.`, 'It needs an apiVersion and a kind.');
}

function wholeNumber(flag: string, value: string | number): number {
  if (/^[1-9]\d{0,14}$/.test(String(value).trim())) return Number(value);
  throw usageError(`${flag}: ${JSON.stringify(value)} is not a whole number above zero.`, 'Write it like 8 or 2000.');
}

function choice<T extends string>(flag: string, word: string, choices: readonly T[]): T {
  const found = choices.find((each) => each === word);
  if (found) return found;
  const close = nearest(word, [...choices]);
  throw usageError(
    `${flag}: ${JSON.stringify(word)} is not a choice.`,
    close ? `Did you mean ${close}?` : `The choices are: ${choices.join(', ')}.`,
  );
}
