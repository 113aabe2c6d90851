import { type Section, sectionNamed } from '../../transport/shell.ts';
import { parseLine } from '../outputs/listing.ts';

/** Something under a place. Its path is as that machine gave it: not to be trusted. */
export interface Entry {
  path: string;
  kind: 'file' | 'link' | 'folder' | 'other';
  bytes: number;
  mode: number;
  modifiedSeconds: number;
  /** The nine digits after the point. */
  nanoseconds: string;
  /** Its size, inode and two times. No program can set the second time, so this differs whenever the content does. */
  stamp: string;
  /** Its disk shows whole seconds, and it changed so lately that another change could leave the stamp as it is. */
  isRacy: boolean;
  /** How long ago it was written, by its machine's clock. */
  ageSeconds: number;
}

const KINDS: Record<number, Entry['kind']> = { 8: 'file', 10: 'link', 4: 'folder' };
const COARSEST_TICK_SECONDS = 2;
/** tar has no time before 1970, and its field ends here. */
const LATEST_SECONDS = 8 ** 11 - 1;

/** Reads what `describe` and `describe_tree` print. The folder itself has the path `.`. */
export function entriesIn(reply: Section[]): Map<string, Entry> {
  const listing = sectionNamed(reply, 'listing');
  const now = Number(listing?.words[0]);
  const entries = new Map<string, Entry>();
  for (const record of listing?.text.split('//\n') ?? []) {
    const file = parseLine(record);
    if (!file || !Number.isSafeInteger(file.bytes)) continue;
    const { path, bytes, mode, modifiedSeconds, stamp } = file;
    const [modified = '', changed = ''] = stamp.match(/(?<=\.)\d{1,9}/g) ?? [];
    entries.set(path, {
      path,
      kind: KINDS[Number.parseInt(record, 16) >> 12] ?? 'other',
      bytes,
      mode,
      modifiedSeconds: Math.min(Math.max(modifiedSeconds, 0), LATEST_SECONDS),
      nanoseconds: modified.padEnd(9, '0'),
      stamp,
      isRacy: !Number(changed) && !(now - Number(stamp.split(' ')[2]) > COARSEST_TICK_SECONDS),
      ageSeconds: now - modifiedSeconds,
    });
  }
  return entries;
}

/** Whether nothing has written to a file between two looks. A new hard link or mode changes only its stamp. */
export function isSameVersion(one: Entry, other: Entry): boolean {
  const versionOf = ({ stamp, modifiedSeconds, nanoseconds }: Entry): string =>
    `${stamp.split(' ', 2)} ${modifiedSeconds} ${nanoseconds}`;
  return versionOf(one) === versionOf(other);
}

/** A disk that keeps only whole seconds is not held to the rest. */
export function hasTimeOf(copy: Entry, original: Entry): boolean {
  const isWhole = !Number(copy.nanoseconds);
  return copy.modifiedSeconds === original.modifiedSeconds && (isWhole || copy.nanoseconds === original.nanoseconds);
}

/** Reads what `digests` printed for these paths. One that could not be read has `undefined`. */
export function digestsIn(reply: Section[], paths: string[]): (string | undefined)[] {
  const lines = sectionNamed(reply, 'digests')?.text.matchAll(/(?<![^\n])([0-9a-f]{64}) [ *]([^\n]+)/g) ?? [];
  const found = new Map([...lines].map(([, digest, name]) => [name, digest]));
  return paths.map((path, number) => found.get(`./${path}`) ?? found.get(String(number)));
}

/** Reads what `send_links` printed. */
export function linksIn(reply: Section[]): string[] {
  return reply.filter(({ name }) => name === 'link').map(({ text }) => text);
}
