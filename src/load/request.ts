import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import type { JobRequest } from '../config/index.ts';
import { parseManifest, readManifestText } from '../config/manifest-file.ts';
import { messageOf, usageError } from '../errors.ts';
import { ENDLESS_SECONDS, isEndless, type Manifest, type Workload } from '../model/load-plan.ts';
import { nearest } from '../text/suggest.ts';
import { parseDuration } from '../text/units.ts';
import type { Arrivals } from './format.ts';

const MOST_WORKLOADS = 100_000;
/** Node's timers overflow after 24 days. */
const LONGEST_DAYS = 20;
const ENDLESS = 'infinity';
const TYPES = ['training', 'interactive', 'distributed'] as const;
const GOALS = ['created', 'admitted', 'scheduled', 'started', 'finished'] as const;

/** The job's own fields say what each workload asks for. With `job`, `command` or `script`, each is such a job. */
export interface LoadRequest extends JobRequest {
  /** The folder for the results. */
  out: string;
  count?: string | number;
  /** The kind of sleeper: `training` (the default), `interactive` or `distributed`. */
  type?: string;
  /** How long each sleeps, or `infinity`. `1s` by default. */
  sleep?: string;
  /** Gives each sleeper an ephemeral volume of this size. */
  volume?: string;
  /** One Kubernetes object, or a file with one, to send in place of the sleeper. */
  manifest?: string | Manifest;
  /** On Kubernetes, names the workloads with this and 12 hex digits. */
  namePrefix?: string;
  /** At most one of these three. By default, 8 at once. */
  concurrency?: string | number;
  batch?: string | number;
  rate?: string | number;
  /** Between batches. */
  delay?: string;
  /** With `rate`: how many are due at once. */
  burst?: string | number;
  /** For one submission. `60s` by default. */
  timeout?: string;
  /** The stage to wait for (`finished`, or of an endless sleeper `started`), and for how long after the last submission (`5m`). */
  until?: string;
  wait?: string;
  submitOnly?: boolean;
  /** Leave the workloads in place. */
  keep?: boolean;
  /** Complete the run in `out`, with the settings that it has. */
  resume?: boolean;
  /** Move an earlier test's files from `out` to `out/earlier/N`. Without this, such a folder is refused. */
  setAside?: boolean;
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

export function arrivalsOf({ concurrency, batch, rate, delay, burst }: LoadRequest): Arrivals {
  if ([concurrency, batch, rate].filter((given) => given !== undefined).length > 1)
    throw usageError('--concurrency, --batch and --rate each set the arrivals.', 'Give one of them.');
  if (delay !== undefined && batch === undefined)
    throw usageError('--delay is the pause between batches.', 'Add --batch N.');
  if (burst !== undefined && rate === undefined)
    throw usageError('--burst groups the arrivals of a rate.', 'Add --rate R.');
  if (batch !== undefined)
    return {
      kind: 'batches',
      size: wholeNumber('--batch', batch),
      delaySeconds: secondsOf('--delay', delay ?? '0s', true),
    };
  if (rate === undefined) return { kind: 'concurrency', concurrency: wholeNumber('--concurrency', concurrency ?? 8) };
  const [, amount, unit] = /^(\d*\.?\d+)(?:\/(s|m|min))?$/.exec(String(rate).trim()) ?? [];
  if (Number(amount) > 0)
    return {
      kind: 'rate',
      perSecond: Number(amount) / (unit?.startsWith('m') ? 60 : 1),
      ...(burst !== undefined && { burst: wholeNumber('--burst', burst) }),
    };
  throw usageError(
    `--rate: ${JSON.stringify(rate)} is not a rate.`,
    'Write it like 50, 0.5 or 30/m. A bare number is per second.',
  );
}

type Goal = { stage: (typeof GOALS)[number]; seconds: number };

export function goalOf({ until, wait = '5m' }: LoadRequest, workload?: Workload): Goal {
  const usual = workload && isEndless(workload) ? 'started' : 'finished';
  return { stage: choice('--until', until ?? usual, GOALS), seconds: secondsOf('--wait', wait, true) };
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
  if (typeof manifest === 'object') return { kind: 'manifest', ...manifest };
  if (manifest !== undefined) {
    const path = resolve(cwd, manifest);
    return { kind: 'manifest', file: manifest, object: await parseManifest(readManifestText(path), path) };
  }
  return {
    kind: 'sleeper',
    type: choice('--type', type ?? 'training', TYPES),
    seconds: sleep === ENDLESS ? ENDLESS_SECONDS : Math.ceil(secondsOf('--sleep', sleep ?? '1s', true)),
  };
}

/** The random digits tell runs apart, and each workload's own digits follow them. */
export function stemOf({ namePrefix }: LoadRequest): string | undefined {
  if (namePrefix === undefined) return undefined;
  if (/^[a-z][a-z0-9-]{0,23}$/.test(namePrefix)) return namePrefix + randomBytes(4).toString('hex').slice(1);
  throw usageError(
    `--name-prefix: a workload's name cannot start with ${JSON.stringify(namePrefix)}.`,
    'Use a lower-case letter, and then up to 23 of those, digits and dashes.',
  );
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
    setAside,
    namePrefix,
    burst,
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

function wholeNumber(flag: string, value: string | number): number {
  if (/^[1-9]\d{0,14}$/.test(String(value).trim())) return Number(value);
  throw usageError(`${flag}: ${JSON.stringify(value)} is not a whole number above zero.`, 'Write it like 8 or 2000.');
}

function choice<T extends string>(flag: string, word: string, choices: readonly T[]): T {
  const found = choices.find((each) => each === word);
  if (found) return found;
  const close = nearest(word, choices);
  throw usageError(
    `${flag}: ${JSON.stringify(word)} is not a choice.`,
    close ? `Did you mean ${close}?` : `The choices are: ${choices.join(', ')}.`,
  );
}
