import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SortieError } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Secrets } from '../../model/spec.ts';
import { isLocked } from '../../system/lock.ts';
import type { Context } from '../context.ts';
import { keeperLock, senderLock } from '../locks.ts';

/** What a keeper reads on its stdin. */
export interface Briefing extends Summons {
  job: Pick<JobRecord, 'id' | 'submittedAt' | 'project'>;
}

export interface Summons {
  /** For each of a race's lanes, or for the one job. Only a keeper that has the submission's environment gets them. */
  secrets?: Secrets[];
  /** The project of the command that started the keeper. */
  callersProject: string;
}

const PROGRAM = 'keeper.cjs';
/** Those that this process has started. One needs a moment to take its lock. */
const started = new Map<string, ChildProcess>();

/** Gives each job whose keeper has died a new one. */
export function takeOver(context: Context): void {
  for (const record of context.ledger.tended()) summonUnlessSending(context, record);
}

/** The submission starts the first keeper itself, as only it has the secrets. */
export function summonUnlessSending(context: Context, record: JobRecord): void {
  if (!isLocked(senderLock(context, record))) summonKeeper(context, record);
}

/** Starts a process that does for a job what only this machine can, unless there is one. */
export function summonKeeper(context: Context, record: JobRecord, secrets?: Secrets[]): void {
  const { id, submittedAt, project, spec } = record;
  if (started.has(id) || isLocked(keeperLock(context, { id }))) return;
  // The library's code lies a folder below the command's.
  const program = ['.', '..'].map((folder) => join(import.meta.dirname, folder, PROGRAM)).find(existsSync);
  if (!program)
    throw new SortieError('storage', `${id} needs ${PROGRAM} of sortie's package.`, 'Do not bundle sortie.');
  const child = spawn(process.execPath, [program, id], {
    env: { ...context.env, SORTIE_HOME: context.places.home },
    // KUBECONFIG and PATH may have relative entries, which must not lead into another project.
    cwd: secrets ? context.places.cwd : [join(project, spec.subfolder), project, '/'].find(existsSync),
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  started.set(id, child);
  for (const event of ['exit', 'error']) child.on(event, () => started.delete(id));
  const briefing: Briefing = { job: { id, submittedAt, project }, secrets, callersProject: context.places.project };
  child.stdin.on('error', () => {}).end(JSON.stringify(briefing));
  child.unref();
}
