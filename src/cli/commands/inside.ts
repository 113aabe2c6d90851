import { isKind, messageOf, usageError } from '../../errors.ts';
import { exec, forward, type InsideOptions, type Job, SortieError, waitUntilRunning } from '../../index.ts';
import { headline } from '../render.ts';
import type { Session } from '../session.ts';
import { announcer } from './follow.ts';

export function parseRank(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw usageError(`--rank: ${JSON.stringify(text)} is not a rank.`, 'The first rank is 0.');
}

/** With no command, it is a shell. */
export async function execCommand(
  session: Session,
  id: string | undefined,
  command: string[],
  { rank }: InsideOptions,
): Promise<number> {
  const { terminal, options } = session;
  const exitCode = await exec(id, command, { ...options, ...terminal.lend(), rank, onChange: announcer(session) });
  terminal.result({ exitCode });
  return exitCode;
}

export async function forwardCommand(
  session: Session,
  id: string,
  ports: string[],
  { rank }: InsideOptions,
): Promise<void> {
  const { terminal, options } = session;
  const job = await forward(id, {
    ...options,
    ports,
    rank,
    onChange: announcer(session),
    onListening: sayWhere(session),
  });
  terminal.say(headline(job));
  terminal.result(job);
}

/** Carries a job's ports for as long as `work` takes. If that fails, the work goes on. */
export async function withPorts<T>(session: Session, job: Job, work: () => Promise<T>): Promise<T> {
  if (!job.ports.length) return work();
  const { terminal, options } = session;
  const done = new AbortController();
  const forwarding = forward(job.id, { ...options, signal: done.signal, onListening: sayWhere(session) }).catch(
    (error) => {
      if (isKind(error, 'usage'))
        terminal.say(`${error.message}\nTry: sortie forward ${job.id} 0:${job.ports[0]?.remote}`, terminal.err.yellow);
      else if (!isKind(error, 'interrupted', 'cluster')) terminal.say(messageOf(error), terminal.err.yellow);
    },
  );
  try {
    return await work();
  } finally {
    done.abort();
    await forwarding;
  }
}

/** Waits for the allocation, and on a terminal opens a shell in it. The job outlasts the shell. */
export async function holdInteractive(session: Session, { id }: Job): Promise<number> {
  const { terminal, options } = session;
  const how = `Open a shell: sortie shell ${id}\nGive its resources back: sortie cancel ${id}`;
  const job = await waitUntilRunning(id, { ...options, onChange: announcer(session) }).catch((error) => {
    throw isKind(error, 'interrupted') ? new SortieError('interrupted', 'Detached. The job goes on.', how) : error;
  });
  if (!terminal.canPrompt || terminal.json) {
    terminal.say(`${headline(job)}\n${how}`);
    terminal.result(job, () => `${id}\n`);
    return 0;
  }
  const code = await withPorts(session, job, () => exec(id, [], { ...options, ...terminal.lend() }));
  terminal.say(`${id} goes on until its time limit.\n${how}`);
  return code;
}

function sayWhere({ terminal }: Session): (ports: Job['ports']) => void {
  return (ports) => {
    for (const { local, remote } of ports) terminal.say(`Port ${remote} of the job is at http://localhost:${local}`);
  };
}
