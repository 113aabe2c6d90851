import type { End } from '../../backends/transfer/reading.ts';
import { isKind } from '../../errors.ts';
import { inTurns } from '../../system/turns.ts';

const LANES = 2;

/**
 * Runs steps two at a time, so that one batch is hashed and placed while the next travels. After a failure it calls
 * `stop` and waits for the other lane, so that nothing goes on behind the caller's back.
 */
export async function inLanes(steps: (() => Promise<void>)[], ends: End[], stop: () => void): Promise<void> {
  const errors: unknown[] = [];
  const deferred: typeof steps = [];
  const isCrowded = (): boolean => ends.some(({ shell }) => shell.isCrowded());
  // A step takes a channel at each end, and a host may allow only a few.
  const isOneHost = new Set(ends.map(({ name }) => name)).size === 1;
  await inTurns(steps, isOneHost ? 1 : LANES, async (step) => {
    if (errors.length) return;
    if (deferred.length || isCrowded()) return void deferred.push(step);
    await step().catch((error) => {
      if (isKind(error, 'unreachable') && isCrowded()) return void deferred.push(step);
      errors.push(error);
      stop();
    });
  });
  if (errors.length) throw errors[0];
  for (const step of deferred) await step();
}
