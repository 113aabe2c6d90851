import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SortieError } from '../../job/errors.ts';
import type { JobRecord } from '../../job/record.ts';
import type { Secrets } from '../../job/spec.ts';
import { isLocked } from '../../system/lock.ts';
import type { Context } from '../context.ts';
import { refereeLock, senderLock } from '../locks.ts';

/** What a referee reads on its stdin. */
export interface Briefing {
  race: Pick<JobRecord, 'id' | 'submittedAt' | 'project'>;
  secrets?: Secrets[];
}

const PROGRAM = 'referee.cjs';
/** Those that this process has started. One needs a moment to take its lock. */
const started = new Map<string, ChildProcess>();

/** Gives each race whose referee has died a new one. */
export function takeOverRaces(context: Context): void {
  for (const record of context.ledger.racing()) summonUnlessSending(context, record);
}

/** The submission starts the first referee itself, as only it has the secrets. */
export function summonUnlessSending(context: Context, record: JobRecord): void {
  if (!isLocked(senderLock(context, record))) summonReferee(context, record);
}

/** Starts a process that sees the race through, unless there is one. */
export function summonReferee(context: Context, { id, submittedAt, project }: JobRecord, secrets?: Secrets[]): void {
  if (started.has(id) || isLocked(refereeLock(context, { id }))) return;
  // The library's code lies a folder below the command's.
  const program = ['.', '..'].map((folder) => join(import.meta.dirname, folder, PROGRAM)).find(existsSync);
  if (!program)
    throw new SortieError('storage', `A race needs ${PROGRAM} of sortie's package.`, 'Do not bundle sortie.');
  const child = spawn(process.execPath, [program, id], {
    env: { ...context.env, SORTIE_HOME: context.places.home },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  started.set(id, child);
  for (const event of ['exit', 'error']) child.on(event, () => started.delete(id));
  const briefing: Briefing = { race: { id, submittedAt, project }, secrets };
  child.stdin.on('error', () => {}).end(JSON.stringify(briefing));
  child.unref();
}
