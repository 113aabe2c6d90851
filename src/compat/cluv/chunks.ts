import { usageError } from '../../errors.ts';
import { type SbatchOption, sbatch } from '../../index.ts';
import { parseSlurmTime } from '../../text/units.ts';
import { hasArray, type JobScript } from './job-script.ts';
import type { Flag } from './targets.ts';

export const USUAL_CHUNK_HOURS = 3;

export function readChunkHours(text: string): number {
  if (/^\d{1,2}$/.test(text)) return Number(text);
  throw usageError(`--chunking=${text} is not a number of hours below 100.`, 'Write it like --chunking=6.');
}

/** Cuts the time limit into an array whose tasks run one after the other, and cover all of it. */
export function chunked(flags: Flag[], script: JobScript, hours: number): Flag[] {
  const asked = [...script.directives, ...flags];
  if (hasArray(asked))
    throw usageError('--chunking makes an array, and this job is one already.', 'Leave out one of the two.');
  const time = sbatch.valueIn(asked, 'time');
  const seconds = parseSlurmTime(time ?? '');
  if (!seconds)
    throw usageError(
      `--chunking needs the whole job's time limit, and ${time ? `${time} is not one` : 'it has none'}.`,
      'Add one, such as --time=12:00:00.',
    );
  const own: SbatchOption[] = [
    { name: 'time', value: `${hours}:00:00` },
    { name: 'array', value: `0-${Math.ceil(seconds / 3600 / hours) - 1}%1` },
  ];
  return [...flags.filter(({ name }) => name !== 'time'), ...own];
}
