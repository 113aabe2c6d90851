import { type LoadPlan, workloadIn } from '../../../../model/load-plan.ts';
import type { ObservedStage, Sighting } from '../../../../model/stages.ts';
import { ENDED_STATES } from '../states.ts';

export const STAGE_FIELDS =
  'Name:0|,State:0|,SubmitTime:0|,EligibleTime:0|,StartTime:0|,EndTime:0|,PreemptTime:0|,NodeList:0';

/** Reads squeue's rows. A job that waits has only guesses for its start and end, and one cancelled there never started. */
export function stagesInQueue(
  plan: LoadPlan,
  text: string,
  nowMs: number,
): { sightings: Sighting[]; present: Set<number> } {
  const sightings: Sighting[] = [];
  const present = new Set<number>();
  for (const line of text.split('\n')) {
    const [name = '', state = '', submitted, eligible, start, end, preempted, nodes] = line.trim().split('|');
    const index = workloadIn(plan, name);
    if (index === undefined) continue;
    const hasEnded = ENDED_STATES.split(',').includes(state);
    const hasStarted = Boolean(nodes) && state !== 'PENDING';
    if (hasStarted || !hasEnded) present.add(index);
    const times: [ObservedStage, string | false | undefined][] = [
      ['created', submitted],
      ['admitted', Number(eligible) * 1000 <= nowMs && eligible],
      ['started', hasStarted && start],
      ['evicted', preempted],
      ['finished', hasStarted && hasEnded && end],
    ];
    for (const [stage, seconds] of times)
      if (Number(seconds) > 0) {
        const hasFailed = stage === 'finished' && state !== 'COMPLETED';
        sightings.push({ index, stage, at: Number(seconds) * 1000, clock: 'cluster', ...(hasFailed && { hasFailed }) });
      }
  }
  return { sightings, present };
}
