import { usageError } from '../errors.ts';
import { sweptKeys } from '../model/sweep.ts';
import type { Config } from './config.ts';
import { type Layer, latest } from './layers.ts';
import { layerOfParams, whatChangesPoints } from './params/given.ts';

export interface ForEach {
  id: string;
  only?: string;
  /** The earlier sweep's parameters and points. It goes below the job's own layers. */
  layer: Layer;
}

/** What a job with `for_each` takes over from `config.earlierSweep`. */
export function forEachIn(own: Layer[], set: string[] | undefined, { earlierSweep }: Config): ForEach | undefined {
  const setting = latest(own, 'for_each');
  if (!setting) return undefined;
  if (!earlierSweep) throw setting.input.refuse('Only a job can run for each task of a sweep.', 'Use sortie run.');
  const { id, spec, only = spec.sweep?.only } = earlierSweep;
  if (!spec.sweep) throw setting.input.refuse(`${id} is not a sweep.`, `For its folder, use --from ${id}.`);
  if (spec.sweep.array)
    throw setting.input.refuse(
      `${id} is an array, whose tasks share one folder and have no parameters.`,
      `Use --from ${id}, with the same --sbatch=--array.`,
    );
  const rival = whatChangesPoints(own, set, sweptKeys(spec));
  if (rival) throw pointsAreFixed(rival, id);
  return { id, only, layer: layerOfParams({ json: spec.params?.json, axes: spec.sweep.axes }) };
}

export function pointsAreFixed(rival: string, sweepId: string): Error {
  return usageError(
    `${rival} would change the points, and each task must have the point of its task in ${sweepId}.`,
    'Leave it out.',
  );
}
