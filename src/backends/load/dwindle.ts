import { SortieError } from '../../errors.ts';
import { backoff, sleep } from '../../system/time.ts';
import { countOf } from '../../text/format.ts';

const STALL_MS = 120_000;

/** Calls `count` until it gives 0, for as long as its answers keep falling. */
export async function untilNoneIsLeft(
  cluster: string,
  count: () => Promise<number>,
  signal?: AbortSignal,
): Promise<void> {
  let fewest = { left: Number.POSITIVE_INFINITY, at: Date.now() };
  for (let tries = 0; ; await sleep(backoff(tries++, 200, 4000), signal)) {
    const left = await count();
    if (!left) return;
    if (left < fewest.left) fewest = { left, at: Date.now() };
    if (Date.now() - fewest.at > STALL_MS)
      throw new SortieError(
        'cluster',
        `${cluster} still has ${countOf(left, 'object')} of the run.`,
        'Try again with `sortie load clean`.',
      );
  }
}
