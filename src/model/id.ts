import { createHash, randomInt } from 'node:crypto';

/** No vowels, so that an id spells nothing; no `l`, `0` or `1`, which are misread. */
const ALPHABET = 'bcdfghjkmnpqrstvwxz23456789';
const SUFFIX_LENGTH = 6;
/** An id is also a Slurm job name and a DNS label, with room under 63 characters for suffixes. */
const LONGEST_STEM = 33;
/** A prefix with fewer of an id's random characters, such as `prep-2`, may be meant as a name. */
const RANDOM_CHARACTERS_NEEDED = 3;

export function newJobId(name: string): string {
  const suffix = Array.from({ length: SUFFIX_LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  return `${idStem(name)}-${suffix}`;
}

/** The part of an id that comes from the job's name. */
export function idStem(name: string): string {
  const stem = name
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .replace(/^(?=\d)/, 'job-')
    .slice(0, LONGEST_STEM)
    .replace(/-$/, '');
  return stem || 'job';
}

export function hasStem(id: string, stem: string): boolean {
  return id.startsWith(stem) && id.lastIndexOf('-') === stem.length;
}

export function isMoreThanName(prefix: string, id: string): boolean {
  return prefix.length > id.lastIndexOf('-') + RANDOM_CHARACTERS_NEEDED;
}

/** Reads a user's `JOB.INDEX`, where `JOB` may be a name with dots of its own. */
export function asTaskName(word: string): [job: string, index: string] | undefined {
  return /^(.+)\.(\d+)$/s.exec(word)?.slice(1) as [string, string] | undefined;
}

/** The id of a sweep's task, or of a job's rank. A message may name several, as `0-3,7`. */
export function partId(id: string, index: number | string): string {
  return `${id}.${index}`;
}

/** Undoes `partId`. A rank of a task has two `indices`, and a whole job none. */
export function splitId(id: string): { whole: string; indices: number[] } {
  const [whole = '', ...indices] = id.split('.');
  return { whole, indices: indices.map(Number) };
}

/** A job's own id never ends like this, as its suffix has no vowel. */
export function shardId(sweepId: string, number: number): string {
  return `${sweepId}-shard${number}`;
}

/** A shard's id gives its sweep's, also within the id of a task. Any other stays as it is. */
export function withoutShard(id: string): string {
  return id.replace(/-shard\d+(?=\.|$)/, '');
}

/** A short, stable file name for any JSON values. */
export function shortHash(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);
}
