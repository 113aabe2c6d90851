import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { SortieError } from '../../errors.ts';
import { type Guarded, type GuardedFile, guardedText } from '../../model/guarded.ts';
import { shortHash } from '../../model/id.ts';
import { readCache, removeIfAny, writeAtomically } from '../../system/files.ts';
import { Input } from '../../text/input.ts';
import { yesOrNo } from '../../text/readers.ts';
import { quote } from '../../text/shell-words.ts';
import { findPlaces, type Surroundings } from '../places.ts';

interface Stored {
  format: 1;
  file: string;
  /** One for each setting, so that a removed or a harmless one changes nothing, and no value is stored. */
  digests: string[];
}

/** Thrown before anything has been done, so a caller may ask the user, call `allow` and start again. */
export class Untrusted extends SortieError {
  /** Trusts the settings that the message shows, and no later edit of the file. */
  readonly allow: () => void;

  constructor({ file, folder }: GuardedFile, shown: Guarded[], allow: () => void) {
    super(
      'usage',
      `${file} has settings that you have not trusted:\n${guardedText(shown)}`,
      `If you know where they come from, allow them: sortie trust ${quote(folder)}`,
    );
    this.allow = allow;
  }
}

/** Refuses unless all of `needed` is trusted. It then shows all that the file lacks, so that the user is asked once. */
export function requireTrust(guarded: GuardedFile, where: Surroundings, needed = guarded.settings): void {
  if (!needed.length || trustsEverything(where)) return;
  const digests = new Set(storedDigests(guarded, where));
  const isNew = (setting: Guarded): boolean => !digests.has(digestOf(setting));
  if (needed.some(isNew)) throw new Untrusted(guarded, guarded.settings.filter(isNew), () => setTrust(guarded, where));
}

/** Trusts just these settings of the file. */
export function setTrust(guarded: GuardedFile, where: Surroundings): void {
  store(guarded, where, guarded.settings.map(digestOf));
}

/** Trusts these settings as well. */
export function addTrust(guarded: GuardedFile, where: Surroundings): void {
  store(guarded, where, [...storedDigests(guarded, where), ...guarded.settings.map(digestOf)]);
}

function trustsEverything({ env = process.env }: Surroundings): boolean {
  return yesOrNo(new Input(env.SORTIE_TRUST || 'no', { folder: '', env, describe: () => 'SORTIE_TRUST' }));
}

function store(guarded: GuardedFile, where: Surroundings, digests: string[]): void {
  const stored: Stored = { format: 1, file: guarded.file, digests: [...new Set(digests)] };
  if (digests.length) writeAtomically(pathOf(guarded, where), JSON.stringify(stored), { durable: true });
  else removeIfAny(pathOf(guarded, where));
}

/** A damaged record, or one of another version, trusts nothing. */
function storedDigests(guarded: GuardedFile, where: Surroundings): string[] {
  const stored = readCache<Stored | null>(pathOf(guarded, where));
  return stored?.format === 1 && stored.file === guarded.file && Array.isArray(stored.digests) ? stored.digests : [];
}

function digestOf({ key, value }: Guarded): string {
  return createHash('sha256')
    .update(JSON.stringify([key, value]))
    .digest('hex');
}

function pathOf({ file }: GuardedFile, where: Surroundings): string {
  return join(findPlaces(where).home, 'trust', `${shortHash(file)}.json`);
}
