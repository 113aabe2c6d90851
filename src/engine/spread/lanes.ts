import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../../errors.ts';
import type { Lane, Refusal } from '../../model/race.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { SpreadLane } from '../../model/spread.ts';
import { asSentence } from '../../text/format.ts';

/** A cluster that has refused this many shards in a row is given no more. */
const MOST_REJECTIONS = 3;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 300_000;

const OF_THE_WHOLE: [name: string, settingOf: (spec: JobSpec) => unknown][] = [
  ['points', ({ sweep }) => sweep && [sweep.axes, sweep.only]],
  ['output_dir', ({ outputDir }) => outputDir],
  ['on_pull', ({ onPull }) => onPull],
];

export function namesOf(lanes: Pick<Lane, 'name'>[]): string {
  return lanes.map(({ name }) => name).join(',');
}

/** Refuses a sweep whose clusters' own settings would make it more than one job. */
export function requireOneSweep(lanes: Pick<Lane, 'name' | 'spec'>[]): void {
  const [first] = lanes;
  if (!first || !lanes.some(({ spec }) => spec.sweep)) return;
  for (const [what, settingOf] of OF_THE_WHOLE) {
    const other = lanes.find(({ spec }) => !isDeepStrictEqual(settingOf(spec), settingOf(first.spec)));
    if (!other) continue;
    throw usageError(
      `A sweep on several clusters is one job, and ${first.name} and ${other.name} differ in its ${what}.`,
      "Set that in the job's own table or by a flag, and not for one cluster.",
    );
  }
}

/** Whether its cluster has said no to the job itself, so that trying again is of no use. */
export function isOutForGood({ refusal, refusals = 0 }: SpreadLane, hasAccepted: boolean): boolean {
  const isAboutJob = refusal?.kind === 'rejected' || refusal?.kind === 'usage';
  return isAboutJob && (!hasAccepted || refusals >= MOST_REJECTIONS);
}

/** When a lane that has refused a shard is tried again, in milliseconds since 1970. */
export function retryTime({ refusal, refusals = 1 }: SpreadLane): number {
  return Date.parse(refusal?.at ?? '') + Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (refusals - 1));
}

/** Why a lane gets no tasks, if it does not. */
export function whyOut({
  name,
  refusal,
  needs,
}: {
  name: string;
  refusal?: Refusal;
  needs?: string;
}): string | undefined {
  if (!refusal) return needs && `${name} can get no tasks now. ${needs}`;
  const cause = refusal.message.startsWith(`${name}: `) ? refusal.message.slice(name.length + 2) : refusal.message;
  return `${name} is left out: ${asSentence(cause)}${refusal.hint ? ` ${refusal.hint}` : ''}`;
}
