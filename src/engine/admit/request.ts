import { type Config, type JobRequest, requireHonoured, resolveTargets } from '../../config/index.ts';
import type { Context } from '../context.ts';
import { withEarlierSweep } from '../for-each.ts';
import type { Admission } from './index.ts';
import { resolveLanes } from './lanes.ts';
import { refuseForSeveral, resolveSingle, type SubmitOptions } from './options.ts';

/** Settles a request as one job or as a race. */
export async function resolveRequest(
  context: Context,
  loaded: Config,
  request: JobRequest,
  options: SubmitOptions,
): Promise<Admission> {
  const config = await withEarlierSweep(context, loaded, request);
  const targets = resolveTargets(config, request);
  if (!targets) return { resolved: resolveSingle(config, request, options) };
  refuseForSeveral(options, 'a race');
  const lanes = await resolveLanes(context, config, request, targets);
  for (const note of requireHonoured(lanes.lanes)) context.note(note);
  return lanes;
}
