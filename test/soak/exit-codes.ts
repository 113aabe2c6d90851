import type { Evidence, Job, Run, Submitted } from './audit.ts';
import { type Seen, SORTIE_FAILED } from './clients.ts';

const CANCELLED = 143;
/** What job.sh exits with in an attempt that is to be retried. */
const RETRIED = 7;

export function wrongExitCodes({ jobs, runs, submissions }: Evidence) {
  const ends = jobs.flatMap((job) => {
    const own = runs.filter(({ id }) => id.split('.')[0] === job.id);
    const submission = submissions[own[0]?.number] ?? submissions.find((each) => triedToCancel(each, job.id));
    return wrongEnds(job, own, submission);
  });
  const clients = submissions.flatMap((submission, number) => {
    const own = runs.filter((run) => run.number === number);
    return wrongClients(submission, own).map((line) => `run ${number} ${line}`);
  });
  return [...ends, ...clients];
}

function wrongEnds(job: Job, runs: Run[], submission?: Submitted) {
  const parts = job.tasks.length ? job.tasks : [{ index: 0, exitCode: job.exitCode }];
  const isCancelled = triedToCancel(submission, job.id);
  const due = parts.map(({ index }) => codesOf(runs, index, submission?.nodes ?? 1, isCancelled));
  const wrong = parts.flatMap(({ index, exitCode }, at) =>
    due[at].includes(exitCode)
      ? []
      : `${job.id}.${index} has ${exitCode}, not ${due[at].join(' or ') || 'that of a command that was stopped'}`,
  );
  const told = parts.map(({ exitCode }) => [exitCode, ...(isCancelled && exitCode ? [CANCELLED] : [])]);
  const isRight = wrong.length || (job.seen.code === job.exitCode && fits(job.exitCode, told));
  return isRight ? wrong : [`wait ${job.id} gave ${job.seen.code}, for ${told}: ${job.seen.stderr}`];
}

/** An attached client exits as the job did, or says that sortie failed. */
function wrongClients(submission: Submitted, runs: Run[]) {
  const { tasks, nodes, seen } = submission;
  const isCancelled = triedToCancel(submission);
  const due = Array.from({ length: tasks || 1 }, (_, task) => codesOf(runs, task, nodes, isCancelled));
  const isRight = ({ args, code }: Seen) =>
    code === null || code === SORTIE_FAILED || (args.includes('-d') ? code === 0 : fits(code, due));
  return seen.filter((each) => !isRight(each)).map(({ code, stderr }) => `gave ${code}, for ${due}: ${stderr}`);
}

/** A cancel that failed or was killed may be on record all the same. */
function triedToCancel(submission: Submitted | undefined, id?: string) {
  return Boolean(submission?.chores.some(({ args }) => args[0] === 'cancel' && (!id || args.includes(id))));
}

/** The codes that a job or task may have: that of its last attempt's command, or sortie's own if none ran. */
function codesOf(runs: Run[], task: number, nodes: number, isCancelled: boolean): (number | null)[] {
  const own = runs.filter((run) => run.task === task);
  const last = Math.max(...own.map(({ attempt }) => attempt));
  const codes = own.filter(({ attempt }) => attempt === last).map(({ code }) => code);
  const failure = codes.find(Boolean);
  return [
    ...(failure ? [failure] : codes.length >= nodes && !codes.includes(undefined) ? [0] : []),
    // On a full disk, the next attempt or another node may fail before its command starts.
    ...(failure === RETRIED || (!failure && codes.length < nodes) ? [SORTIE_FAILED] : []),
    ...(isCancelled ? [CANCELLED] : []),
  ];
}

/** A sweep exits as one of its failed tasks did. */
function fits(code: number | null, due: (number | null)[][]) {
  return code === 0 ? due.every((each) => each.includes(0)) : due.flat().includes(code);
}
