import { type Handoff, handoffsOf, inheritanceOf, WORK } from '../../model/handoff.ts';
import type { JobRecord, Lookup } from '../../model/record.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { runsLeftBehind } from '../race/entrants.ts';
import { hasOwnVolumes } from './link.ts';
import { originsOf } from './origins.ts';

/** The runs whose folders an unfinished job still needs for its handoffs, each with the option that asks for it. */
export function foldersNeededBy(ledger: Lookup, job: JobRecord): { of: string; by: string }[] {
  return handoffsOf(job).flatMap((handoff) => {
    const by = optionOf(job, handoff);
    const { origins = [] } = handoff.inPlace ? {} : originsOf(ledger, job, handoff);
    const runs = origins.flatMap(({ run }) => [run, ...runsLeftBehind(ledger, run, handoff)]);
    const ids = new Set([sweepIdOf(handoff.id), ...runs.map(({ id }) => id)]);
    // A next attempt has its copy by the time that it has a record.
    const uses = handoff.continues ? [] : job.staged?.uses;
    return [...ids].flatMap((of) => (!uses || uses.includes(of) ? { of, by } : []));
  });
}

/** Notes it if a resumed job has by now taken its files from a folder on its own disk, which is then free to go. */
export async function noteIfInherited(context: Context, job: JobRecord): Promise<void> {
  const { ledger, signal } = context;
  // Each of a job's pods mounts the earlier volume.
  if (job.kind !== 'single' || !inheritanceOf(job) || !job.status.startedAt || hasOwnVolumes(job.cluster)) return;
  const [root] = (await (await (await context.backend(job.cluster)).files.openDisks?.())?.rootsOf(job, signal)) ?? [];
  if (!root || !(await (await import('../../backends/handoff/look.ts')).isReady(root, job, signal))) return;
  const others = { ...job, handoffs: job.handoffs?.filter(({ into }) => into !== WORK) };
  await ledger.apply(job, { type: 'staged', uses: foldersNeededBy(ledger, others).map(({ of }) => of) });
}

function optionOf({ spec }: JobRecord, { into, isPerTask }: Handoff): string {
  if (into === WORK) return 'resume';
  return isPerTask ? '--for-each' : spec.needs ? 'its pipeline' : '--from';
}
