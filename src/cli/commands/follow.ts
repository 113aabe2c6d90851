import { isKind } from '../../errors.ts';
import { type Job, logs, type Pulled, pull, SortieError, wait } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { headline, pulledText, statePaint } from '../render.ts';
import { newsLine } from '../render-why.ts';
import type { Session } from '../session.ts';
import { sweepAnnouncer } from '../sweep-news.ts';
import { hasNoWinnerYet, raceAnnouncer, sayWhoIsLeft } from './race.ts';

/** Waits for a job, and exits as it did. */
export async function attach(session: Session, id: string | undefined, showsLog: boolean): Promise<number> {
  const { terminal, options } = session;
  let pulled: Pulled | undefined;
  const job = await wait(id, {
    ...options,
    onLog: showsLog ? (chunk) => terminal.log(chunk) : undefined,
    onChange: announcer(session),
    onPulled: (result) => {
      pulled = result;
    },
  }).catch((error) => {
    throw isKind(error, 'interrupted') ? detached(id) : error;
  });
  terminal.say(headline(job), statePaint(job, terminal.err));
  if (pulled && (pulled.files.length || pulled.alreadyHome)) terminal.say(pulledText(pulled), terminal.err.dim);
  sayWhoIsLeft(session, job);
  if (job.reason === 'timeout' && !job.interactive) terminal.say(`To go on from its files: sortie resume ${job.id}`);
  terminal.result(job);
  return job.exitCode ?? EXIT.failure;
}

export async function logsCommand(
  session: Session,
  id: string | undefined,
  { follow, rank }: { follow?: boolean; rank?: number },
): Promise<void> {
  const { terminal, options } = session;
  let isEmpty = true;
  const onLog = (chunk: Buffer): Promise<void> => {
    isEmpty = false;
    return terminal.json ? terminal.logAsJson(chunk) : terminal.log(chunk);
  };
  const job = await logs(id, { ...options, follow, rank, onLog, onChange: announcer(session) });
  terminal.result(isEmpty ? { log: '', job } : { job });
  if (isEmpty || follow) terminal.say(headline(job), terminal.err.dim);
}

export async function pullCommand(
  { terminal, options }: Session,
  id: string | undefined,
  globs: string[],
  all?: boolean,
): Promise<number> {
  // The id may be left out before a glob.
  const pulled = await (id && /[*?/]/.test(id)
    ? pull(undefined, { ...options, all, globs: [id, ...globs] })
    : pull(id, { ...options, all, globs }));
  terminal.say(pulledText(pulled));
  terminal.result(pulled);
  return pulled.left.length || pulled.lost ? EXIT.failure : 0;
}

/** Says why a job waits, and when the wait is over. A job that starts at once needs no word. */
export function announcer(session: Session): (job: Job) => void {
  const { terminal } = session;
  const announceRace = raceAnnouncer(session);
  const announceSweep = sweepAnnouncer(terminal);
  let last: string | undefined;
  return (job) => {
    if (hasNoWinnerYet(job)) return announceRace(job);
    if (job.taskCount) return announceSweep(job);
    const quiet = last === undefined && !job.detail && !job.stale;
    const line = newsLine(job);
    if (quiet || job.exitCode !== null || (job.state === 'starting' && !job.detail) || line === last) return;
    last = line;
    terminal.say(line, terminal.err.dim);
  };
}

function detached(id: string | undefined): SortieError {
  const word = id ? ` ${id}` : '';
  const hint = `Follow it: sortie logs -f${word}\nGet its results: sortie wait${word}\nStop it: sortie cancel ${id ?? 'ID'}`;
  return new SortieError('interrupted', 'Detached. The job goes on.', hint);
}
