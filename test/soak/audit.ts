import { REPORT_OF_LOSS, type Seen, SORTIE_FAILED } from './clients.ts';
import { wrongExitCodes } from './exit-codes.ts';
import { auditRoaming, type Roamed } from './roaming-audit.ts';

/** One start of a command on one node. `code` is missing if it never came to its end. */
export interface Run {
  number: number;
  task: number;
  attempt: number;
  rank: number;
  id: string;
  cluster: string;
  code?: number;
  /** Each file that it wrote, by path. */
  files: Record<string, { digest: string; bytes: number }>;
  /** After `wait`. `outputs` has each file's digest. */
  home?: { log: string; logOnCluster?: string; outputs: Record<string, string> };
}

/** As `sortie wait --json` printed it in the end. */
export interface Job {
  id: string;
  exitCode: number | null;
  removed?: boolean;
  tasks: { index: number; exitCode: number | null }[];
  seen: Seen;
}

export interface Submitted {
  lines: number;
  tasks: number;
  nodes: number;
  retries: number;
  /** With `named`, `--outputs` leaves out the checkpoints. */
  extras: string;
  seen: Seen[];
  /** The user's cancels, pulls and `gc`s. */
  chores: Seen[];
  /** How many commands a job had started when a cancel said that it had ended. */
  cancelled?: { id: string; starts: number };
}

export interface Evidence {
  /** By number. */
  submissions: Submitted[];
  runs: Run[];
  accepted: string[];
  /** Jobs that a scheduler still has, and volume claims that outlasted the last `gc`. */
  live: string[];
  ledger: string[];
  /** Without those of `roamed`. */
  jobs: Job[];
  roamed: Roamed[];
  /** The last pulls and `gc`s. */
  tidying: Seen[];
  /** After those: the digests of all copies of each file, on the clusters or at home, by its base name. */
  copies: Record<string, string[]>;
}

/** Holds what sortie said and brought home against what the clusters saw. Gives a line for each fault, by counter. */
export function audit(evidence: Evidence): Record<string, string[]> {
  const { runs, accepted, live, ledger, jobs, submissions, tidying, copies, roamed } = evidence;
  const known = new Set(ledger);
  const logs = runs.flatMap((run) => logsOf(run, evidence));
  const everySeen = [
    ...submissions.flatMap(({ seen, chores }) => [...seen, ...chores]),
    ...jobs.map(({ seen }) => seen),
    ...tidying,
    ...roamed.flatMap(({ seen, job }) => [...seen, ...(job ? [job.seen] : [])]),
  ];
  return {
    'commands run twice': runs.filter((run, index) => isRepeat(run, runs.slice(0, index), evidence)).map(nameOf),
    'commands started after a cancel': submissions.flatMap(({ cancelled }) =>
      cancelled ? startsOf(cancelled.id, runs).slice(cancelled.starts).map(nameOf) : [],
    ),
    'accepted jobs unknown to the ledger': [
      ...new Set([
        ...accepted.filter((name) => !known.has(idOf(name))),
        ...runs.flatMap((run) => (jobOf(run, jobs) ? [] : run.id)),
      ]),
    ],
    'jobs and volumes left holding resources': live,
    'wrong exit codes': wrongExitCodes(evidence),
    'log lines repeated': logs.flatMap(({ where, numbers }) => repeated(numbers).map((line) => `${where}: ${line}`)),
    'log lines lost without a report': logs.flatMap(({ where, numbers, due }) => {
      const found = new Set(numbers);
      return due.filter((line) => !found.has(line)).map((line) => `${where}: ${line}`);
    }),
    'damaged outputs': runs.flatMap((run) => damagedOutputs(run, submissions[run.number])),
    'bytes lost': runs.flatMap(({ files }) =>
      Object.entries(files)
        .filter(([path, { digest }]) => !copies[path.split('/').at(-1)]?.includes(digest))
        .map(([path, { bytes }]) => `${bytes} in ${path}`),
    ),
    ...auditRoaming(roamed),
    'crashes of sortie': everySeen.flatMap(({ stderr }) => (/^\s+at .*:\d+:\d+\)?$/m.test(stderr) ? stderr : [])),
  };
}

export function jobOf(run: Run, jobs: Job[]) {
  return jobs.find(({ id }) => id === idOf(run.id));
}

export function startsOf(id: string, runs: Run[]) {
  return runs.filter((run) => idOf(run.id) === id);
}

/** A task or an array has its sweep's id before a dot. */
function idOf(name: string) {
  return name.split('.')[0];
}

/** It is in each line that the run prints, and ends the name of each file that it writes. */
export function nameOf({ number, task, attempt, rank }: Run) {
  return `${number}.${task}.${attempt}.${rank}`;
}

/** A command may run again only as a later attempt of the same job, after a failure, and within its retries. */
function isRepeat(run: Run, before: Run[], { submissions }: Evidence) {
  const earlier = before.filter(
    ({ number, task, rank }) => number === run.number && task === run.task && rank === run.rank,
  );
  const mayFollow = ({ id, attempt, code }: Run) => id === run.id && attempt < run.attempt && code !== 0;
  return earlier.length > submissions[run.number].retries || !earlier.every(mayFollow);
}

/** Each copy of a run's log that a user got: the lines that it has, and those that it should have. */
function logsOf(run: Run, { submissions, jobs }: Evidence) {
  const { lines, nodes, seen } = submissions[run.number];
  const { log = '', logOnCluster = log } = run.home ?? {};
  const job = jobOf(run, jobs);
  const told = [log, job?.seen.stderr].join('\n');
  // One node is stopped when another fails, with its last lines perhaps still on their way.
  const wasStopped = run.code === undefined || (nodes > 1 && job?.exitCode !== run.code);
  const printed = wasStopped ? Math.max(0, ...numbersIn(log + logOnCluster, run)) : lines;
  // A report excuses only what the cluster itself has lost.
  const due = REPORT_OF_LOSS.test(told)
    ? numbersIn(logOnCluster, run)
    : Array.from({ length: printed }, (_, index) => index + 1);
  const streams = seen
    .filter(({ args }) => !args.includes('-d'))
    .map(({ stdout, code }, index) => {
      const numbers = numbersIn(stdout, run);
      const isWhole = code !== null && code !== SORTIE_FAILED;
      const last = isWhole ? lines : Math.max(0, ...numbers);
      return { where: `${nameOf(run)} on stdout ${index}`, numbers, due: due.filter((line) => line <= last) };
    });
  return [{ where: `${nameOf(run)} in sortie.log`, numbers: numbersIn(log, run), due }, ...streams];
}

function numbersIn(text: string, run: Run) {
  const line = new RegExp(`<${nameOf(run).replaceAll('.', '\\.')} (\\d+) \\1>`, 'g');
  return [...text.matchAll(line)].map(([, number]) => Number(number));
}

/** A line that comes after a later one counts too. */
function repeated(numbers: number[]) {
  let highest = 0;
  return numbers.filter((line) => {
    const isRepeat = line <= highest;
    highest = Math.max(highest, line);
    return isRepeat;
  });
}

/** Missing, different, or never written by the job. One that was stopped may not have told of its last file. */
function damagedOutputs(run: Run, { extras }: Submitted) {
  const home = run.home?.outputs ?? {};
  const isOutput = (path) => !path.startsWith('.cache/') && !(extras === 'named' && path.startsWith('checkpoints/'));
  const isWrong = (path) => {
    if (!home[path]) return isOutput(path);
    return run.files[path]
      ? home[path] !== run.files[path].digest
      : run.code !== undefined || !path.endsWith(nameOf(run));
  };
  return Object.keys({ ...run.files, ...home })
    .filter(isWrong)
    .map((path) => `${path} ${home[path] ? 'differs' : 'is missing'}`);
}
