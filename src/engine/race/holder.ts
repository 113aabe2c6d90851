import type { Legs } from '../../backends/gates.ts';
import { isKind, SortieError } from '../../errors.ts';
import type { Leg } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import type { Holder, Sighting } from './protocol.ts';

/** The run that has a job which moves, as `openLeg` asks about it. It is `undefined` where a run keeps its job. */
export async function realHolder(context: Context, run: RunRecord): Promise<Holder | undefined> {
  const { gates, scheduler, supports } = await context.backend(run.cluster);
  const { legs } = gates;
  if (!legs) return undefined;
  let mayLag = false;
  return {
    async lastAttempt() {
      const { started, keptAfter, hasMoved, wantsAnother, showsEnd } = await legs.look(run, context.signal);
      mayLag = !showsEnd;
      return wantsAnother && keptAfter < started && !hasMoved ? started : undefined;
    },
    async isWaiting() {
      // Where a scheduler is unclear, a backend repeats the status that it is given.
      const running = { ...run, status: { ...run.status, state: 'running' as const } };
      const [seen] = await scheduler.observe([running], context.signal);
      if (seen?.staleBecause) throw new SortieError('cluster', seen.staleBecause);
      if (seen?.status.state !== 'queued') return false;
      // With no record of the attempt's end, as after a node's failure, its last writes may not show yet.
      if (mayLag) await context.clock.sleep(supports.lagSeconds * 1000, context.signal);
      return true;
    },
  };
}

/** A holder has passed once it has the leg's claim, or has ended with the job still in its hands. */
export async function lookAtHolder(context: Context, run: RunRecord, { after }: Leg): Promise<Sighting> {
  const isOver = isFinal(run.status.state);
  const sighting = (at: Sighting['at']): Sighting => ({ at, instance: '', isOver });
  if (run.status.hasMoved) return sighting('expired');
  const found = await (await legsOf(context, run)).look(run, context.signal).catch((error) => {
    // Its folder has gone, so no other run could go on from it.
    if (!isOver || !isKind(error, 'cluster')) throw error;
  });
  if (found?.hasMoved) return sighting('expired');
  return sighting(!found || isOver || found.keptAfter >= after || found.started > after ? 'passed' : 'away');
}

export async function claimAtHolder(context: Context, run: RunRecord, leg: Leg, candidate: string): Promise<string> {
  // The end or the cancel of a holder that nobody has relieved is the job's.
  const isEnding = isFinal(run.status.state) || run.cancelRequested;
  return (await legsOf(context, run)).claim(run, leg.after, isEnding ? run.id : candidate, context.signal);
}

async function legsOf(context: Context, { cluster }: RunRecord): Promise<Legs> {
  return (await context.backend(cluster)).gates.legs as Legs;
}
