import { type SortieError, usageError } from '../errors.ts';
import { asTaskName, hasStem, idStem, isMoreThanName, withoutShard } from '../model/id.ts';
import { type LedgerRecord, nameOf } from '../model/pipeline.ts';
import { raceIdOf } from '../model/race.ts';
import { isRun, type JobRecord } from '../model/record.ts';
import { taskViews } from '../model/shards.ts';
import { taskIds } from '../model/sweep.ts';
import { nearest } from '../text/suggest.ts';
import { nameTasks } from '../text/task-names.ts';
import { type Entry, isPartId, type Ledger, projectHash } from './ledger.ts';

const SHOWN_CANDIDATES = 5;
/** How far back a suggestion looks. */
const RECENT_JOBS = 200;

/** As `findWhole`, and `WORD.INDEX` gives the stand-in for one task of a sweep. */
export function findJob(ledger: Ledger, project: string, word: string | undefined): LedgerRecord {
  const [whole, index] = asTaskName(word ?? '') ?? [];
  // A job may have a name such as `llama-3.1`.
  if (!whole || latestNamed(ledger, inProject(ledger.entries(), project), String(word)))
    return findWhole(ledger, project, word);
  const sweep = asOneJob(ledger, findWhole(ledger, project, whole));
  const ids = taskIds(sweep.spec);
  if (ids.includes(Number(index))) return taskViews(ledger, sweep)(Number(index));
  throw ids.length
    ? usageError(
        `${sweep.id} has no task ${index}.`,
        sweep.spec.sweep?.array || sweep.spec.sweep?.only
          ? `It has ${nameTasks(ids)}.`
          : `Its tasks are 0 to ${ids.length - 1}.`,
      )
    : usageError(`${sweep.id} is not a sweep, so it has no task ${index}.`, `Write ${sweep.id}.`);
}

/** Where a command takes one job, a pipeline stands for its last step. */
export function asOneJob(ledger: Ledger, record: LedgerRecord): JobRecord {
  if (record.kind !== 'pipeline') return record;
  const last = ledger.related(record, record.steps.at(-1) ?? record);
  if (last) return last;
  throw usageError(`The record of the last step of ${record.id} is gone.`, 'Name another of its steps.');
}

/**
 * Finds a job by its id, its name, or a unique prefix of its id; with no word, the project's latest.
 * A name means this project's latest job of that name. Another project's job needs its id.
 */
function findWhole(ledger: Ledger, project: string, word: string | undefined): LedgerRecord {
  const entries = ledger.entries().filter(({ id }) => !isPartId(id));
  const ours = inProject(entries, project);
  if (word === undefined) {
    const latest = firstRecord(ledger, ours);
    if (latest) return latest;
    throw usageError(`No job has been run from ${project}.`, 'Name one: `sortie ls` lists them.');
  }
  const here = projectHash(project);
  const prefixed = entries.filter(
    (entry) =>
      word !== '' && entry.id.startsWith(word) && (entry.projectHash === here || isMoreThanName(word, entry.id)),
  );
  const exact = firstRecord(
    ledger,
    // A scheduler shows an entrant's or a shard's id, which stands for the whole.
    entries.filter(({ id }) => id === raceIdOf(withoutShard(word))),
  );
  const found =
    exact ?? latestNamed(ledger, ours, word) ?? (prefixed.length === 1 ? firstRecord(ledger, prefixed) : undefined);
  if (found) return found;
  throw noSuchJob(ledger, entries, prefixed, word);
}

function noSuchJob(ledger: Ledger, entries: Entry[], prefixed: Entry[], word: string): SortieError {
  const recent = entries.slice(0, RECENT_JOBS);
  const read = (some: Entry[]): JobRecord[] => ledger.readAll(some.map(({ file }) => file));
  const byNativeId =
    /^\d+$/.test(word) &&
    read(recent)
      .filter(isRun)
      .find(({ placement }) => placement?.nativeId === word);
  // Two clusters can give the same number, so it is not taken for an id.
  if (byNativeId)
    return usageError(`${word} is ${byNativeId.cluster.name}'s own id for a job.`, `Did you mean ${byNativeId.id}?`);
  if (prefixed.length > 1) {
    const ids = prefixed.slice(0, SHOWN_CANDIDATES).map(({ id }) => id);
    const more = prefixed.length > ids.length ? ', ...' : '';
    return usageError(`${word} could mean ${prefixed.length} jobs: ${ids.join(', ')}${more}`, 'Give more of the id.');
  }
  const [foreign] = read(entries.filter(({ id }) => word !== '' && id.startsWith(idStem(word))).slice(0, 1));
  if (foreign && (foreign.spec.name === word || foreign.id.startsWith(word)))
    return usageError(`This project has no job ${word}.`, `For the one in ${foreign.project}, write ${foreign.id}.`);
  const close = nearest(
    word,
    recent.map(({ id }) => id),
  );
  return usageError(`There is no job ${word}.`, close ? `Did you mean ${close}?` : '`sortie ls` lists the jobs.');
}

function inProject(entries: Entry[], project: string): Entry[] {
  const here = projectHash(project);
  return entries.filter((entry) => entry.projectHash === here);
}

function latestNamed(ledger: Ledger, entries: Entry[], name: string): LedgerRecord | undefined {
  const stem = idStem(name);
  return firstRecord(
    ledger,
    entries.filter(({ id }) => hasStem(id, stem)),
    (record) => nameOf(record) === name,
  );
}

function firstRecord(ledger: Ledger, entries: Entry[], fits = (_: LedgerRecord) => true): LedgerRecord | undefined {
  for (const { file } of entries) {
    const record = ledger.readAnyKind(file);
    if (record && fits(record)) return record;
  }
  return undefined;
}
