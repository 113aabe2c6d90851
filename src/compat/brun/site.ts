import type { Options } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import type { Invocation } from '../front-end.ts';

const OWN_CLUSTER = 'brun';
const IMAGE = 'image-registry.openshift-image-registry.svc:5000/redhat-ods-applications/csw-run-f25:latest';

/** The LocalQueue for each value of `GPU`. */
export const QUEUES = {
  v100: 'v100-localqueue',
  a100: 'a100-localqueue',
  h100: 'h100-localqueue',
  none: 'dummy-localqueue',
};

export interface Site {
  /** For a request. It may name a queue too. */
  on: string;
  cluster: string;
  options: Options;
}

/** The cluster that `SORTIE_ON` names; else the current context's namespace, or in a pod the pod's own. */
export function siteOf(options: Invocation['options']): Site {
  const on = options.env.SORTIE_ON || OWN_CLUSTER;
  const cluster = on.replace(/\/.*/s, '');
  if (on === 'all' || on.includes(','))
    throw usageError(`SORTIE_ON is ${on}, and brun works on one cluster.`, `For a race, use: sortie run --on ${on}`);
  if (cluster === OWN_CLUSTER) {
    const config = { clusters: { [OWN_CLUSTER]: { type: 'kubernetes', image: IMAGE, queues: QUEUES } } };
    return { on, cluster, options: { ...options, config } };
  }
  return { on, cluster, options };
}
