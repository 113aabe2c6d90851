import { arrayCases } from '../contract/arrays.ts';
import { sweepCases } from '../contract/experiments.ts';
import { fullClusterCase, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { objectsOf, runaiTarget } from '../support/runai-target.ts';

const isQueued = async (id: string): Promise<boolean> => (await objectsOf(id, 'pods')).length > 0;

const api = casesOn(runaiTarget('api'));
const v2 = casesOn(runaiTarget('v2'));
const v1 = casesOn(runaiTarget('v1', { settings: { workspace: 'workspace' } }), 'v1 with a named workspace');

for (const it of [api, v2, v1]) {
  sweepCases(it);
  shardCases(it);
}
arrayCases(v2);
for (const it of [v2, v1]) fullClusterCase(it, () => ({ nodePools: ['full'] }), isQueued);
