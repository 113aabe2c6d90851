import { type Entrant, type Job, waitForWinner } from '../../index.ts';
import { oneLine } from '../../text/layout.ts';
import { entrantTable } from '../render.ts';
import type { Session } from '../session.ts';

const OUT: Entrant['state'][] = ['refused', 'skipped', 'ended'];

export function hasNoWinnerYet({ entrants, nativeId, exitCode }: Job): boolean {
  return entrants.length > 0 && nativeId === null && exitCode === null;
}

/** Shows a race until it has a winner. Ctrl-C withdraws every entrant. */
export async function watchRace(session: Session, start: Job): Promise<void> {
  const { terminal, options } = session;
  const onChange = raceAnnouncer(session);
  if (hasNoWinnerYet(start)) terminal.say(`${start.id}: racing on ${start.cluster}.`, terminal.err.dim);
  const job = await waitForWinner(start.id, { ...options, onChange, withdrawIfInterrupted: true });
  if (job.nativeId === null) return;
  onChange({ ...job, detail: null, entrants: job.entrants.filter(({ state }) => OUT.includes(state)) });
  terminal.say(`${job.id}: ${job.cluster} has won, as ${job.nativeId}.`, terminal.err.dim);
}

/** On a terminal a live table, and elsewhere a line for each piece of news. */
export function raceAnnouncer({ terminal }: Session): (job: Job) => void {
  const told = new Map<string, string>();
  const tell = (key: string, line: string, paint: (text: string) => string): void => {
    if (told.get(key) !== line) terminal.say(line, paint);
    told.set(key, line);
  };
  return (job) => {
    const isBlocked = job.waitReason === 'gate';
    if (hasNoWinnerYet(job) && terminal.canRedraw('stderr'))
      return terminal.live(
        'stderr',
        entrantTable(job.entrants, terminal.err) + (isBlocked ? oneLine(job.detail ?? '') : ''),
      );
    for (const entrant of job.entrants.filter(({ detail, state }) => detail && state !== 'waiting'))
      tell(entrant.name, entrantLine(entrant), OUT.includes(entrant.state) ? terminal.err.yellow : terminal.err.dim);
    if (isBlocked) tell('', `${job.id}: ${job.detail}`, terminal.err.yellow);
  };
}

/** For `run -d`: who is in, and what happens if this machine goes off. */
export function sayWhereRaceStands({ terminal }: Session, job: Job): void {
  for (const entrant of job.entrants)
    terminal.say(entrantLine(entrant), OUT.includes(entrant.state) ? terminal.err.yellow : terminal.err.dim);
  if (!hasNoWinnerYet(job)) {
    if (job.nativeId) terminal.say(`${job.id}: ${job.cluster} has won.`, terminal.err.dim);
    return;
  }
  const home = job.entrants.find(({ home, state }) => home && !OUT.includes(state));
  const otherwise = home
    ? `If this machine goes off, only ${home.name} can run the job.`
    : 'If this machine goes off, nothing runs until the next sortie command.';
  terminal.say(`A process on this machine decides the race. ${otherwise}`);
}

export function sayWhoIsLeft({ terminal }: Session, { id, entrants }: Job): void {
  for (const { name, detail } of entrants.filter(({ state, stale }) => state === 'withdrawing' && stale))
    terminal.say(`${id} is not yet withdrawn from ${name}, where it cannot run. ${detail}`, terminal.err.yellow);
}

function entrantLine({ name, state, detail, stale }: Entrant): string {
  return `${name}: ${state}${stale ? ' (stale)' : ''}.${detail ? ` ${detail}` : ''}`;
}
