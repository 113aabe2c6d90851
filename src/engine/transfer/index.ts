import type { Place } from '../../backends/place.ts';
import type { Context } from '../context.ts';

export interface TransferOptions {
  /** Only these files and links, relative to the source. By default all of it, empty folders too. */
  paths?: string[];
  /** The target is sortie's own, and ends up with nothing but what was asked for. */
  mirrors?: boolean;
}

export interface Transferred {
  /** The files that travelled this time, and their size. */
  files: string[];
  bytes: number;
  /** How many the target had already. */
  unchanged: number;
}

/**
 * Gives the folder `target` the files of `source`, with their modes and times, and links as links. It streams through
 * this process, resumes, skips what is there and reports progress. It throws unless every file is there and verified.
 */
export async function transfer(
  _context: Context,
  _source: Place,
  _target: Place,
  _options: TransferOptions = {},
): Promise<Transferred> {
  throw new Error('UNBUILT');
}
