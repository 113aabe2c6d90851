import type { Job } from '../index.ts';

/** The rows of `status` for a job whose attempts race. */
export function movesFields({ moves, stays }: Pick<Job, 'moves' | 'stays'>): [string, string | null][] {
  const places = stays.map(({ cluster, firstAttempt: first, lastAttempt: last }) =>
    first === last ? `${first} on ${cluster}` : `${first}-${last} on ${cluster}`,
  );
  return [
    ['Attempts', places.join(', ') || null],
    ['Moves', moves ? 'Only while the machine that submitted it is on. Otherwise it requeues where it is.' : null],
  ];
}
