import type { GivenParams } from '../../model/params.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import { leavesOf, overlap, type Table } from '../../text/param-tree.ts';
import { valueFromText } from '../../text/param-values.ts';
import { type Layer, stored } from '../layers.ts';
import { type AxisSource, parseAssignment } from './keys.ts';
import { axisOf } from './samples.ts';

/** An earlier job's parameters and axes, as a layer that later ones can change. */
export function layerOfParams({ json, axes, samples, seed }: GivenParams): Layer {
  const { input } = stored(axes);
  const sources = axes.map((axis): AxisSource => ({ input, mayAdd: false, isEarlier: true, read: () => axisOf(axis) }));
  return {
    params: json === undefined ? undefined : stored([() => parseExactJson(json) as Table]),
    sweep: stored(sources),
    samples: stored(samples),
    sample_seed: stored(seed),
  };
}

/** Names what would give a job other points than those of `swept`, if anything would. */
export function whatChangesPoints(layers: Layer[], set: string[] | undefined, swept: string[]): string | undefined {
  const setting = layers
    .flatMap(({ sweep, samples, sample_seed }) => [sweep?.value.length ? sweep : [], samples ?? [], sample_seed ?? []])
    .flat()
    .at(0);
  const pinned = [set ?? []].flat().flatMap((word) => {
    const assignment = parseAssignment(String(word));
    return assignment ? leavesOf(new Map([[assignment.key, valueFromText(assignment.text)]])) : [];
  });
  const [key] = pinned.find(([leaf]) => swept.some((other) => overlap(leaf, other))) ?? [];
  return setting?.input.where ?? (key && `--set ${key}`);
}
