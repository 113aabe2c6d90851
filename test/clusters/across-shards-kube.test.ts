import { fullClusterCase, shardCases } from '../contract/shards.ts';
import { casesOn } from '../support/cases.ts';
import { kubectl } from '../support/kube-admin.ts';
import { kubeTarget } from '../support/kube-target.ts';

/** Whether Kueue has a Workload of the Job that still asks for pods. */
async function isQueued(id: string): Promise<boolean> {
  const { items } = JSON.parse(await kubectl(['get', '-n', 'research', 'workloads', '-o', 'json']));
  return items.some(({ metadata, spec }) => metadata.ownerReferences?.[0].name === id && spec.podSets[0].count > 0);
}

const SETTINGS = {
  'with a volume of its own': {},
  'without a workspace': { workspace: 'none' },
};

for (const [label, settings] of Object.entries(SETTINGS)) {
  const target = kubeTarget('kube', settings);
  const it = casesOn(target, `kube ${label}`);
  shardCases(it);
  fullClusterCase(it, () => ({ queue: target.hold.flags[1] }), isQueued);
}
