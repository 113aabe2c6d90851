import { usageError } from '../../errors.ts';
import { idsIn } from '../../model/sweep.ts';
import type { SbatchOption } from '../sbatch/options.ts';
import { MOST_POINTS, tooManyPoints } from './axis.ts';

/** The highest that any site's MaxArraySize allows. */
const LAST_ID = 4_000_000;
const RANGE = /^\[?(\d+)(?:-(\d+)(?::(\d+))?)?\]?$/;
const FORMS = 'Write ids as in 1-8, 0,6,16-32 or 0-15:4, and then %5 for at most 5 at once.';

export interface ArrayOption {
  /** Without the throttle. */
  ids: string;
  throttle?: number;
}

/** Reads the value of sbatch's `--array`. */
export function parseArray(written: string): ArrayOption {
  const refuse = (why: string): Error => usageError(`--array=${written} ${why}.`, FORMS);
  const [, list, throttle] = /^([^%]+)(?:%(\d{1,9}))?$/.exec(written) ?? [];
  if (!list) throw refuse('is not a list of task ids');
  let listed = 0;
  for (const range of list.split(',')) {
    const [, from, to = from, by = 1] = RANGE.exec(range) ?? [];
    const [first, last, step] = [Number(from), Number(to), Number(by)];
    if (from === undefined) throw refuse('is not a list of task ids');
    if (last < first) throw refuse(`has a range that runs backwards, ${range}`);
    if (step < 1) throw refuse('has a step of 0');
    if (last > LAST_ID)
      throw usageError(
        `--array=${written} goes past ${LAST_ID}, the highest id that Slurm can give.`,
        'Use lower ids.',
      );
    listed += Math.floor((last - first) / step) + 1;
  }
  const ids = list.replace(/[[\]]/g, '');
  // Ranges may overlap, so only a list that is far too long is refused uncounted.
  const count = listed > 10 * MOST_POINTS ? listed : idsIn(ids).length;
  if (count > MOST_POINTS) throw tooManyPoints(`This array has ${count.toLocaleString('en-US')} tasks`);
  return { ids, throttle: Number(throttle) || undefined };
}

export function isArrayOption({ name }: SbatchOption): boolean {
  return name === 'array';
}
