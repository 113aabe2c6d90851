import { SortieError } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { sleep } from '../../system/time.ts';
import type { Context } from '../context.ts';
import { summonUnlessSending } from './summon.ts';

/** Reads a job from the ledger until `isEnough`, and sees to it that it has a keeper meanwhile. */
export async function spectate<T extends JobRecord>(
  context: Context,
  start: T,
  isEnough: (record: T) => boolean | Promise<boolean>,
  summon = (record: T): unknown => summonUnlessSending(context, { ...record, id: sweepIdOf(record.id) }),
): Promise<T> {
  for (let ticks = 0; ; await sleep(ticks++ < 200 ? 25 : 200, context.signal)) {
    const record = context.ledger.reread(start) as T;
    if (await isEnough(record)) return record;
    const crash = record.keeperCrash;
    if (crash && crash.at !== start.keeperCrash?.at)
      throw new SortieError(
        'storage',
        `The background process for ${record.id} failed: ${crash.message}`,
        `\`sortie status ${record.id}\` starts another.`,
      );
    if (ticks % 20 === 0) summon(record);
  }
}
