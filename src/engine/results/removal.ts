import { type Backend, FolderMissing } from '../../backends/backend.ts';
import { writtenOf } from '../../backends/outputs/tree.ts';
import { isKind, isSetback, type SortieError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import type { Losses, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isSweep } from '../../model/tasks.ts';
import { inTurns } from '../../system/turns.ts';
import { asStorageError, type Context } from '../context.ts';
import { openOutputs, together } from './choose.ts';
import { folderUsers, usersInLedger } from './folder-users.ts';
import { dropInventory, keepInventory } from './inventory.ts';
import { lagWindow } from './lag.ts';
import { flushLogCopy } from './log-copy.ts';
import { lossesOf, nameFiles, sizeOf } from './losses.ts';
import { OutputFolder } from './output-folder.ts';
import { checkCopies, checkLogCopy } from './verify.ts';

const JOBS_AT_ONCE = 3;

/** Why a job's files must stay. */
export interface Hold {
  why: string;
  /** The size of what is only on the cluster, as far as it could be listed. */
  bytes?: number;
  /** The command that fetches it. */
  fetch?: string;
  /** The command that gives it up. */
  force?: string;
  /** The failure that kept the job from being checked. */
  error?: SortieError;
}

export interface Clearance {
  record: RunRecord;
  /** Without it, the files may go. */
  hold?: Hold;
  /** For `Backend.remove`. */
  seal?: string;
  /** What turned out to be gone already. */
  losses?: Losses;
}

/**
 * The one rule for deleting. A job's files may go if it is over, nothing live uses its folder, and a complete listing
 * shows that all it wrote is on this machine, verified and flushed. `force` gives up the files, but no other job's needs.
 * The jobs are of one cluster. It throws only if that cluster is out of reach.
 */
export async function clearForRemoval(
  context: Context,
  backend: Backend,
  records: RunRecord[],
  { force = false, hasLog = true } = {},
): Promise<Clearance[]> {
  const finished = records.filter(({ status }) => isFinal(status.state));
  // Before the listings: a user that ends after this look has left its files by then.
  const users = finished.length ? await folderUsers(context, backend, finished) : [];
  const clearances = await inTurns(records, JOBS_AT_ONCE, async (record): Promise<Clearance> => {
    if (!isFinal(record.status.state)) return { record, hold: { why: `it is ${record.status.state}` } };
    const own = users.filter(({ of }) => of === record.id);
    const user = own.find(({ isJob }) => isJob) ?? (force ? undefined : own[0]);
    if (user) return { record, hold: { why: user.user, force: user.isJob ? undefined : forceCommand(record) } };
    // What is on the cluster may have changed since it was last seen to be all here.
    if (force && !record.released) dropInventory(context.places.home, record);
    if (force) return { record };
    return checkFiles(context, backend, record, hasLog).catch((thrown) => {
      if (thrown instanceof FolderMissing) {
        const lost = record.status.startedAt && thrown.message;
        // Another command may have fetched it all and removed it just now.
        return { record, losses: lossesOf(context.ledger.reread(record), { lost }, []) };
      }
      const error = asStorageError(thrown) ?? thrown;
      if (!isSetback(error) || isKind(error, 'unreachable', 'login')) throw error;
      return { record, hold: { why: 'its files could not be checked', force: forceCommand(record), error } };
    });
  });
  // Reading the copies can take minutes, in which a new job may have come.
  const late = new Map(usersInLedger(context).map(({ of, user }) => [of, user]));
  return clearances.map((clearance) => {
    const why = late.get(clearance.record.id);
    return why && !clearance.hold ? { ...clearance, hold: { why } } : clearance;
  });
}

async function checkFiles(context: Context, backend: Backend, record: RunRecord, hasLog: boolean): Promise<Clearance> {
  const { signal } = context;
  const outputs = await openOutputs(context, backend, record);
  const written = await writtenOf(outputs, signal);
  const folder = new OutputFolder(context.places.home, record);
  // The later listing decides, as that is the one which the seal vouches for.
  const tree = together(written, { ...outputs, files: outputs.files.filter(({ isMissing }) => !isMissing) });
  const { away, changed } = await checkCopies(tree, folder, signal);
  const log =
    hasLog && !isSweep(record) ? await checkLogCopy(backend, record, written.logDigest, signal) : 'downloaded';
  const missing = outputs.files.filter((file) => file.isMissing && !folder.has(file));
  const isShort = outputs.files.some(({ shrunkTo }) => shrunkTo);
  const isLogShort = hasLog && lossesOf({ ...record, collected: false }, {}, []).lostResults !== undefined;
  const mayLag = (missing.length || isShort || isLogShort) && lagWindow(backend, record, outputs.nowMs)();
  const [gap] = [...written.gaps, ...(outputs.gaps ?? [])];

  const reasons = [
    gap && `its folder could not be listed whole (${gap})`,
    away.length && `${nameFiles(away)} ${away.length === 1 ? 'is' : 'are'} not downloaded`,
    log === 'away' && 'its log is not downloaded',
    log === 'changed' && 'the copy of its log has changed since it was downloaded',
    changed.length && `the copy of ${nameFiles(changed)} has changed since it was downloaded. Remove it and pull again`,
  ].filter(Boolean);
  if (!reasons.length && mayLag) reasons.push(`${record.cluster.name}'s disk does not show all of its files yet`);
  if (reasons.length) {
    const fetch = `sortie pull ${publicId(record)} --all`;
    const bytes = sizeOf(away) + sizeOf(changed);
    return { record, hold: { why: reasons.join('; '), bytes, fetch, force: forceCommand(record) } };
  }
  await Promise.all([folder.flushCopies(tree.files), flushLogCopy(record)]);
  // A job that has been released lists nothing.
  if (!record.released) await keepInventory(context.places.home, record, written, folder, signal);
  const vanished = new Map([...folder.vanished(), ...missing].map((file) => [file.path, file]));
  return {
    record,
    seal: written.seal,
    losses: lossesOf(context.ledger.reread(record), outputs, [...vanished.values()]),
  };
}

/** Whether a verified copy of all that the job wrote has been here. For other jobs, `collected` covers only outputs. */
export function isAllPulled({ spec, collected }: RunRecord): boolean {
  return Boolean(spec.autoPull && collected);
}

function forceCommand(record: RunRecord): string {
  return `sortie gc --force ${publicId(record)}`;
}
