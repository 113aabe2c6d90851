import { usageError } from '../job/errors.ts';
import { idStem } from '../job/id.ts';
import { isEntrantId } from '../job/race.ts';
import type { JobRecord } from '../job/record.ts';
import { nearest } from '../job/suggest.ts';
import { taskCount } from '../job/sweep.ts';
import { taskRecords } from '../job/tasks.ts';
import { type Entry, type Ledger, projectHash } from './ledger.ts';

const SHOWN_CANDIDATES = 5;
/** How far back a suggestion looks. */
const RECENT_JOBS = 200;

/** As `findWhole`, and `WORD.INDEX` gives the stand-in for one task of a sweep. */
export function findJob(ledger: Ledger, project: string, word: string | undefined): JobRecord {
  const [, whole, index] = /^(.+)\.(\d+)$/s.exec(word ?? '') ?? [];
  // A job may have a name such as `llama-3.1`.
  if (!whole || latestNamed(ledger, ledger.entries(), String(word))) return findWhole(ledger, project, word);
  const sweep = findWhole(ledger, project, whole);
  const count = taskCount(sweep.spec);
  if (Number(index) < count) return taskRecords(sweep)(Number(index));
  throw count
    ? usageError(`${sweep.id} has no task ${index}.`, `Its tasks are 0 to ${count - 1}.`)
    : usageError(`${sweep.id} is not a sweep, so it has no task ${index}.`, `Write ${sweep.id}.`);
}

/**
 * Finds a job by its id, its name, or a unique prefix of its id; with no word, the project's latest.
 * A name means the latest job of that name, in this project if it has one.
 */
function findWhole(ledger: Ledger, project: string, word: string | undefined): JobRecord {
  const entries = ledger.entries().filter(({ id }) => !isEntrantId(id));
  const here = projectHash(project);
  const ours = entries.filter((entry) => entry.projectHash === here);
  if (word === undefined) {
    const latest = firstRecord(ledger, ours);
    if (latest) return latest;
    throw usageError(`No job has been run from ${project}.`, 'Name one: `sortie ls` lists them.');
  }
  const prefixed = entries.filter(({ id }) => word !== '' && id.startsWith(word));
  const exact = firstRecord(
    ledger,
    // A scheduler shows an entrant's id, which stands for its race.
    entries.filter(({ id }) => id === word || (isEntrantId(word) && id === word.slice(0, word.lastIndexOf('-')))),
  );
  const found =
    exact ??
    latestNamed(ledger, ours, word) ??
    latestNamed(ledger, entries, word) ??
    (prefixed.length === 1 ? firstRecord(ledger, prefixed) : undefined);
  if (found) return found;
  const byNativeId =
    /^\d+$/.test(word) &&
    firstRecord(ledger, entries.slice(0, RECENT_JOBS), ({ placement }) => placement?.nativeId === word);
  // Two clusters can give the same number, so it is not taken for an id.
  if (byNativeId)
    throw usageError(`${word} is ${byNativeId.cluster.name}'s own id for a job.`, `Did you mean ${byNativeId.id}?`);
  if (prefixed.length > 1) {
    const ids = prefixed.slice(0, SHOWN_CANDIDATES).map(({ id }) => id);
    const more = prefixed.length > ids.length ? ', ...' : '';
    throw usageError(`${word} could mean ${prefixed.length} jobs: ${ids.join(', ')}${more}`, 'Give more of the id.');
  }
  const close = nearest(
    word,
    entries.slice(0, RECENT_JOBS).map(({ id }) => id),
  );
  throw usageError(`There is no job ${word}.`, close ? `Did you mean ${close}?` : '`sortie ls` lists the jobs.');
}

function latestNamed(ledger: Ledger, entries: Entry[], name: string): JobRecord | undefined {
  const stem = `${idStem(name)}-`;
  return firstRecord(
    ledger,
    entries.filter(({ id }) => id.startsWith(stem)),
    ({ spec }) => spec.name === name,
  );
}

function firstRecord(ledger: Ledger, entries: Entry[], fits = (_: JobRecord) => true): JobRecord | undefined {
  for (const { file } of entries) {
    const record = ledger.read(file);
    if (record && fits(record)) return record;
  }
  return undefined;
}
