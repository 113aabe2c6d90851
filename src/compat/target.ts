import { usageError } from '../errors.ts';

export interface Target {
  /** For a request. It may name a queue too. */
  on: string;
  cluster: string;
}

/** The cluster that `SORTIE_ON` names, else the tool's own. None of these tools knows of a job that is in several queues. */
export function targetOf(tool: string, { SORTIE_ON }: NodeJS.ProcessEnv, own = tool): Target {
  const on = SORTIE_ON || own;
  if (on === 'all' || on.includes(','))
    throw usageError(`SORTIE_ON is ${on}, and ${tool} works on one cluster.`, `For a race, use: sortie run --on ${on}`);
  return { on, cluster: on.replace(/\/.*/s, '') };
}
