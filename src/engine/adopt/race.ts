import { isSetback } from '../../errors.ts';
import type { Gate } from '../../model/race.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import { fetchIfFleeting } from '../keeper/fleeting.ts';
import { entrantsOf, runsOf } from '../race/entrants.ts';
import type { Memory } from '../reconcile/action.ts';

/** Only the machine that started a race decides it. Another one only looks at the gates, and so finds the winner. */
export async function lookForWinner(context: Context, race: RaceRecord, { seen }: Memory): Promise<void> {
  const { ledger, clock, signal } = context;
  const runs = runsOf(ledger, race);
  // Of a job that moves, a run for a later attempt takes the winner's place.
  const winnersAfter = race.race.winner ? (runs.find(({ id }) => id === race.race.winner)?.entrant?.after ?? 0) : -1;
  const later = runs.filter(({ entrant }) => (entrant?.after ?? 0) > winnersAfter);
  const asked = later.filter((run) => !seen.get(run.id)?.isOver && !run.staleBecause && mayBeAtGate(run));
  for (const run of asked) {
    const gate = await gateOf(context, run);
    const hasRun =
      race.race.moves &&
      isFinal(run.status.state) &&
      (run.status.hasMoved || run.status.state === 'succeeded' || run.status.reason === 'exit');
    if (gate?.at === 'passed' || hasRun)
      return fetchIfFleeting(context, await ledger.apply(race, { type: 'weighed', winner: run.id }));
    if (gate) seen.set(run.id, { ...gate, isOver: isFinal(run.status.state) });
  }
  for (const { entry } of entrantsOf(ledger, race)) {
    const gate = seen.get(entry.id)?.at;
    if (gate !== entry.gate) await ledger.apply(race, { type: 'entrant-changed', id: entry.id, gate });
  }
  // An entrant's record follows its entry by a moment.
  if (runs.length === race.race.entries.length && runs.every(({ id }) => seen.get(id)?.isOver)) {
    const winner = runs.findLast((run) => seen.get(run.id)?.at !== 'expired' && mayHaveRun(run))?.id;
    const wereCancelled = runs.every(({ status }) => status.state === 'cancelled');
    return fetchIfFleeting(context, await ledger.apply(race, { type: 'entrants-over', winner, wereCancelled }));
  }
  const by = context.lock('keeper', race.id).holder();
  if (by && race.race.caughtUpBy !== by) await ledger.apply(race, { type: 'caught-up', by });
  if (asked.some(({ id }) => !seen.get(id)?.isOver)) await clock.sleep(race.cluster.pollSeconds * 1000, signal);
}

/** `passed` is only ever the entrant's own word. It gives `undefined` if the gate is out of reach. */
export async function gateOf(context: Context, run: Run): Promise<Gate | undefined> {
  try {
    const { gates } = await context.backend(run.cluster);
    const gate = await gates.look(run, context.signal);
    const hasPassed = gate.at !== 'passed' && gate.at !== 'expired' && (await gates.hasPassed?.(run, context.signal));
    return hasPassed ? { ...gate, at: 'passed' } : gate;
  } catch (error) {
    if (!isSetback(error)) throw error;
    context.log(error.message);
    return undefined;
  }
}

export function mayBeAtGate({ status }: Run): boolean {
  return status.state !== 'queued' || status.attempt > 1;
}

/** Its gate may have gone with its pod or its folder. */
function mayHaveRun({ status: { state, reason, startedAt } }: RunRecord): boolean {
  return state === 'succeeded' || reason === 'exit' || (startedAt !== undefined && reason !== 'rejected');
}
