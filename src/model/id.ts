import { createHash, randomInt } from 'node:crypto';

/** No vowels, so that an id spells nothing; no `l`, `0` or `1`, which are misread. */
const ALPHABET = 'bcdfghjkmnpqrstvwxz23456789';
const SUFFIX_LENGTH = 6;
/** An id is also a Slurm job name and a DNS label, with room under 63 characters for suffixes. */
const LONGEST_STEM = 33;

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

/** The id of a sweep's task, or of a job's rank. */
export function partId(id: string, index: number): string {
  return `${id}.${index}`;
}

/** Undoes `partId`. A rank of a task has two `indices`, and a whole job none. */
export function splitId(id: string): { whole: string; indices: number[] } {
  const [whole = '', ...indices] = id.split('.');
  return { whole, indices: indices.map(Number) };
}

/** A short, stable file name for any JSON values. */
export function shortHash(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);
}
