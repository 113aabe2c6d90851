import type { Seen } from './clients.ts';

/** One start of a command. `code` is missing if it never came to its end. `outputs` has each file's digest. */
export interface Run {
  number: number;
  task: number;
  id: string;
  cluster: string;
  code?: number;
  outputs: Record<string, string>;
  home?: { log: string; logOnCluster?: string; outputs: Record<string, string> };
}

/** As `sortie wait --json` printed it in the end. */
interface Job {
  id: string;
  exitCode: number | null;
  tasks: { index: number; exitCode: number | null }[];
  seen: Seen;
}

export interface Evidence {
  /** By number. */
  submissions: { lines: number; tasks: number; seen: Seen[] }[];
  runs: Run[];
  accepted: string[];
  live: string[];
  ledger: string[];
  jobs: Job[];
}

const SORTIE_FAILED = 125;
const REPORT_OF_LOSS = /Part of the log was lost/i;

/** Holds what sortie said and brought home against what the clusters saw. Gives a line for each fault, by counter. */
export function audit(evidence: Evidence): Record<string, string[]> {
  const { runs, accepted, live, ledger, jobs, submissions } = evidence;
  const known = new Set(ledger);
  const names = runs.map(nameOf);
  const logs = runs.flatMap((run) => logsOf(run, evidence));
  const everySeen = [...submissions.flatMap(({ seen }) => seen), ...jobs.map(({ seen }) => seen)];
  return {
    'commands run twice': names.filter((name, index) => names.indexOf(name) < index),
    'accepted jobs unknown to the ledger': [
      ...new Set([
        ...accepted.filter((name) => !known.has(idOf(name))),
        ...runs.flatMap((run) => (jobOf(run, jobs) ? [] : run.id)),
      ]),
    ],
    'jobs left holding resources': live,
    'wrong exit codes': [...jobs.flatMap((job) => wrongEnds(job, runs)), ...wrongClients(evidence)],
    'log lines repeated': logs.flatMap(({ where, numbers }) => repeated(numbers).map((line) => `${where}: ${line}`)),
    'log lines lost without a report': logs.flatMap(({ where, numbers, due }) => {
      const found = new Set(numbers);
      return due.filter((line) => !found.has(line)).map((line) => `${where}: ${line}`);
    }),
    'damaged outputs': runs.flatMap(damagedOutputs),
    'crashes of sortie': everySeen.flatMap(({ stderr }) => (/^\s+at .*:\d+:\d+\)?$/m.test(stderr) ? stderr : [])),
  };
}

export function jobOf(run: Run, jobs: Job[]) {
  return jobs.find(({ id }) => id === idOf(run.id));
}

/** A task or an array has its sweep's id before a dot. */
function idOf(name: string) {
  return name.split('.')[0];
}

function nameOf({ number, task }: Run) {
  return `${number}.${task}`;
}

/** A job has its command's code. One whose command never ran has sortie's own. */
function wrongEnds(job: Job, runs: Run[]) {
  const own = runs.filter((run) => idOf(run.id) === job.id);
  const parts = job.tasks.length ? job.tasks : [{ index: 0, exitCode: job.exitCode }];
  const due = parts.map(({ index }) => codeOf(own, index));
  const wrong = parts.flatMap(({ index, exitCode }, at) =>
    exitCode === due[at]
      ? []
      : `${job.id}.${index} has ${exitCode}, not ${due[at] ?? 'that of a command that was stopped'}`,
  );
  const isRight = wrong.length || (job.seen.code === job.exitCode && fits(job.exitCode, due));
  return isRight ? wrong : [`wait ${job.id} gave ${job.seen.code}, for ${due}: ${job.seen.stderr}`];
}

/** An attached client exits as the job did, or says that sortie failed. */
function wrongClients({ submissions, runs }: Evidence) {
  return submissions.flatMap(({ tasks, seen }, number) => {
    const own = runs.filter((run) => run.number === number);
    const due = Array.from({ length: tasks || 1 }, (_, task) => codeOf(own, task));
    const isRight = ({ args, code }: Seen) =>
      code === null || code === SORTIE_FAILED || (args.includes('-d') ? code === 0 : fits(code, due));
    return seen
      .filter((each) => !isRight(each))
      .map(({ code, stderr }) => `run ${number} gave ${code}, for ${due}: ${stderr}`);
  });
}

function codeOf(runs: Run[], task: number) {
  const run = runs.find((each) => each.task === task);
  return run ? run.code : SORTIE_FAILED;
}

/** A sweep exits as one of its failed tasks did. */
function fits(code: number | null, due: (number | undefined)[]) {
  return code === 0 ? due.every((each) => each === 0) : due.includes(code);
}

/** Each copy of a run's log that a user got: the lines that it has, and those that it should have. */
function logsOf(run: Run, { submissions, jobs }: Evidence) {
  const { lines, seen } = submissions[run.number];
  const { log = '', logOnCluster = log } = run.home ?? {};
  const job = jobOf(run, jobs);
  const told = [log, job?.seen.stderr].join('\n');
  // A report excuses only what the cluster itself has lost.
  const due = REPORT_OF_LOSS.test(told)
    ? numbersIn(logOnCluster, run)
    : Array.from({ length: lines }, (_, index) => index + 1);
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
  return [...text.matchAll(new RegExp(`<${run.number}\\.${run.task} (\\d+) \\1>`, 'g'))].map(([, line]) =>
    Number(line),
  );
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

/** Missing, different, or never written by the job. */
function damagedOutputs(run: Run) {
  const home = run.home?.outputs ?? {};
  return Object.keys({ ...run.outputs, ...home })
    .filter((path) => home[path] !== run.outputs[path])
    .map((path) => `${nameOf(run)} ${path} ${home[path] ? 'differs' : 'is missing'}`);
}
