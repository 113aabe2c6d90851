import type { Job } from '../index.ts';

const WHILE_ON = 'Only while the machine that submitted it is on. Otherwise it requeues where it is.';

/** The rows of `status` for a job whose attempts race. */
export function movesFields({ moves, stays, staysBecause, state }: Job): [string, string | null][] {
  const places = stays.map(({ cluster, firstAttempt: first, lastAttempt: last }) =>
    first === last ? `${first} on ${cluster}` : `${first}-${last} on ${cluster}`,
  );
  return [
    ['Attempts', places.join(', ') || null],
    // While it waits, its `detail` says why it stays.
    ['Moves', staysBecause ? (state === 'queued' ? null : staysBecause) : moves ? WHILE_ON : null],
  ];
}
