import type { ConfigTables } from '../../index.ts';

export const CLUSTER = 'maester';

/** The Slurm of this machine. A `[clusters.maester]` of the user's adds to it. */
export const OWN_SLURM: ConfigTables = { clusters: { [CLUSTER]: { type: 'slurm' } } };
