import type { ConfigTables } from '../../index.ts';

const OWN = 'scale-test';

/** The cluster that `SORTIE_ON` names, else one that is reached as kubectl and runai would. `keys` beat its own. */
export function clusterWith(
  { SORTIE_ON }: NodeJS.ProcessEnv,
  type: 'runai' | 'kubernetes',
  keys: Record<string, unknown> = {},
): { on: string; clusters: ConfigTables['clusters'] } {
  if (!SORTIE_ON) return { on: OWN, clusters: { [OWN]: { type, ...keys } } };
  return { on: SORTIE_ON, clusters: Object.keys(keys).length ? { [SORTIE_ON]: keys } : {} };
}
