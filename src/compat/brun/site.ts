import type { Options } from '../../index.ts';
import type { Invocation } from '../front-end.ts';
import { type Target, targetOf } from '../target.ts';

const OWN_CLUSTER = 'brun';
const IMAGE = 'image-registry.openshift-image-registry.svc:5000/redhat-ods-applications/csw-run-f25:latest';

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
    const config = { clusters: { [OWN_CLUSTER]: { type: 'kubernetes', image: IMAGE, queues: QUEUES } } };
    return { on, cluster, options: { ...options, config } };
  }
  return { on, cluster, options };
}
