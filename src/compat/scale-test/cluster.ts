import type { ConfigTables } from '../../index.ts';

export const USUAL_PROJECT = 'project-0';
const OWN = 'scale-test';

/** The cluster that `SORTIE_ON` names, else one that is reached as kubectl and runai would. `keys` beat its own. */
export function clusterWith(
  { SORTIE_ON }: NodeJS.ProcessEnv,
  keys: Record<string, unknown> = {},
): { on: string; clusters: ConfigTables['clusters'] } {
  if (!SORTIE_ON) return { on: OWN, clusters: { [OWN]: { type: 'runai', project: USUAL_PROJECT, ...keys } } };
  return { on: SORTIE_ON, clusters: Object.keys(keys).length ? { [SORTIE_ON]: keys } : {} };
}
