import { usageError } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Origin } from '../../model/origin.ts';
import type { Placed } from '../../model/ranks.ts';
import type { Config } from '../config.ts';
import type { Layer } from '../layers.ts';
import { type Place, parsePlace } from '../on.ts';
import { keepSite, restoreOrigin, restoreSite } from '../origin.ts';
import { withoutOverridden } from '../sbatch/precedence.ts';
import { oneTarget, partOf, requireTrustedSetup, type Site, siteOf, tablesOn } from '../stack.ts';
import { layersOfSpec } from './spec-layers.ts';

/** An earlier job's layers, on the cluster that it now goes to. */
export interface EarlierStack {
  cluster: Cluster;
  target: Place;
  isInPlace: boolean;
  inherited: Layer[];
  script: Layer;
  /** The job's own layers that rank below the new flags, and those that rank above. */
  below: Layer[];
  above: Layer[];
  /** Those that came from flags. */
  typed: Layer[];
  /** For the new job's origin. */
  site: Origin['site'];
}

/** `isExact` says that a cluster's bare name means its default queue, and not the part of it that the job had. */
export function stackAgain(config: Config, stored: Placed, { on, ...changed }: Layer, isExact: boolean): EarlierStack {
  const { origin } = stored.spec;
  const { name } = stored.cluster;
  const target = on ? parsePlace(oneTarget(on)) : { name, cluster: name };
  const isInPlace = target.cluster === name;
  if (!isInPlace && !origin)
    throw usageError(
      "This job's record does not say which of its settings came from its cluster.",
      `Run it on ${name} again, or submit it afresh with sortie run.`,
    );
  // The other cluster's table is today's.
  if (!isInPlace) requireTrustedSetup(config, undefined);
  const isKnown = origin && (!isInPlace || origin.site);
  const kept = isKnown ? restoreOrigin(origin, config) : { ...layersOfSpec(stored.spec), changes: [] };
  const old: Omit<Site, 'cluster'> = origin?.site
    ? restoreSite(origin.site, config)
    : { place: name, layers: [], part: {} };
  const site: Site = isInPlace ? { ...old, cluster: asReachedToday(config, stored.cluster) } : siteOf(config, on);
  const keepsPart = isInPlace && !isExact && target.name === name;
  const place = keepsPart ? site.place : target.name;
  const [part = {}] = keepsPart ? withoutOverridden([site.part, changed]) : [partOf(config, target)];
  return {
    cluster: site.cluster,
    target,
    isInPlace,
    inherited: [...kept.defaults, ...site.layers],
    script: kept.script,
    below: [...tablesOn(kept.tables, site.cluster.name, place), kept.variables, kept.flags, ...kept.changes],
    above: [part],
    typed: [kept.flags, ...kept.changes],
    site: isKnown ? keepSite({ ...site, place, part }) : undefined,
  };
}

function asReachedToday(config: Config, stored: Cluster): Cluster {
  const today = config.clusters.get(stored.name)?.cluster;
  return today?.type === stored.type ? today : stored;
}
