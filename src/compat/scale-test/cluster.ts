import type { ConfigTables } from '../../index.ts';
import { targetOf } from '../target.ts';

export const USUAL_PROJECT = 'project-0';
const OWN = 'scale-test';

/** The cluster that `SORTIE_ON` names, else one that is reached as kubectl and runai would. `keys` beat its own. */
export function clusterWith(
  env: NodeJS.ProcessEnv,
  keys: Record<string, unknown> = {},
): { on: string; clusters: ConfigTables['clusters'] } {
  const { on, cluster } = targetOf(OWN, env);
  if (!env.SORTIE_ON) return { on: OWN, clusters: { [OWN]: { type: 'runai', project: USUAL_PROJECT, ...keys } } };
  return { on, clusters: Object.keys(keys).length ? { [cluster]: keys } : {} };
}
