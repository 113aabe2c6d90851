import { configuration, type Options } from '../../index.ts';
import type { Invocation } from '../front-end.ts';
import { type Target, targetOf } from '../target.ts';

export const OWN_CLUSTER = 'brun';
export const IMAGE = 'image-registry.openshift-image-registry.svc:5000/redhat-ods-applications/csw-run-f25:latest';
/** With no storage, a pod holds its results for this long. A workbench that is stopped for the night loses nothing. */
const HOLD = '24h';

/** The LocalQueue for each value of `GPU`. */
export const QUEUES = {
  v100: 'v100-localqueue',
  a100: 'a100-localqueue',
  h100: 'h100-localqueue',
  none: 'dummy-localqueue',
};

export interface Site extends Target {
  options: Options;
}

/** The cluster that `SORTIE_ON` names; else the current context's namespace, or in a pod the pod's own. */
export function siteOf(options: Invocation['options']): Site {
  const { on, cluster } = targetOf('brun', options.env, OWN_CLUSTER);
  if (cluster === OWN_CLUSTER) {
    const config = { clusters: { [OWN_CLUSTER]: { type: 'kubernetes', queues: QUEUES } } };
    return { on, cluster, options: { ...options, config } };
  }
  return { on, cluster, options };
}

/** Adds brun's own default for `hold`, unless the user's table has one. */
export function withHold(options: Options): Options {
  const own = options.config?.clusters?.[OWN_CLUSTER];
  if (!own || configuration(options).clusters.get(OWN_CLUSTER)?.keys.includes('hold')) return options;
  return { ...options, config: { ...options.config, clusters: { [OWN_CLUSTER]: { ...own, hold: HOLD } } } };
}
