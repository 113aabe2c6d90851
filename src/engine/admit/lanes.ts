import { type Config, type JobRequest, type ResolvedJob, resolveJob, type Targets } from '../../config/index.ts';
import { isKind, SortieError, usageError } from '../../errors.ts';
import { type Race, type Refusal, refusalOf } from '../../model/race.ts';
import type { Context } from '../context.ts';
import { identifyTargets } from '../identify.ts';
import { noWinnerText } from '../race/describe.ts';
import { requireOneSweep } from '../spread/lanes.ts';
import { draft, planOn } from './preflight.ts';

export type ResolvedLane = ResolvedJob & { name: string };
export type Lanes = { lanes: ResolvedLane[] } & Pick<Race, 'excluded' | 'switchedOff'>;

/** Settles the request for each place. One that cannot run the job is left out, unless that leaves none. */
export async function resolveLanes(
  context: Context,
  config: Config,
  request: JobRequest,
  { names, switchedOff }: Targets,
  resolve = (on: string): ResolvedJob => resolveJob(config, { ...request, on }),
): Promise<Lanes> {
  const lanes: ResolvedLane[] = [];
  const excluded: Race['excluded'] = [];
  await identifyTargets(context, config, names);
  for (const name of names) {
    try {
      const resolved = resolve(name);
      if (resolved.spec.sweep?.array) throw usageError('An array cannot race.', 'Name one cluster with --on.');
      await planOn(context, draft(config, resolved));
      lanes.push({ ...resolved, name });
    } catch (error) {
      if (!isKind(error, 'usage')) throw error;
      excluded.push({ name, refusal: refusalOf(error) });
    }
  }
  requireOneSweep(lanes);
  if (lanes.length) return { lanes, excluded, switchedOff };
  const { message, hint } = excluded[0]?.refusal ?? {};
  // The same words from all are about the request, and not about any cluster.
  if (message && excluded.every(({ refusal }) => refusal.message === message))
    throw new SortieError('usage', message, hint);
  const whyOut = (refusal: Refusal): string => `${refusal.message} ${refusal.hint ?? ''}`.trim();
  const reasons = excluded.map(({ name, refusal }) => ({ name, detail: whyOut(refusal) }));
  throw new SortieError('rejected', noWinnerText(reasons));
}
