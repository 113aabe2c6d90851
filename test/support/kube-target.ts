import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll } from 'vitest';
import type { Target } from '../contract/index.ts';
import { KUEUE, kubeCluster, kubectl, kubectlSync, openInPod, rootPathOf, unique, volumePath } from './kube-admin.ts';

const KEEPS_NOTHING = 'without a workspace, all that the job wrote must come home at once';

/** The contract's cases that a cluster skips if each job has a volume of its own. */
export const NEEDS_NAMED_WORKSPACE = {
  'uploads ahead of time, and then only what changed': 'without a named workspace, there is nowhere to upload to',
};

/** And those that it skips if it has no workspace at all. */
export const NEEDS_WORKSPACE = {
  ...NEEDS_NAMED_WORKSPACE,
  'brings home what a failed job made or changed, and nothing else': KEEPS_NOTHING,
  'brings home only what --outputs names': KEEPS_NOTHING,
  'says so when --outputs names nothing': KEEPS_NOTHING,
  'takes a lone ! glob away from the usual outputs, in a subfolder too': KEEPS_NOTHING,
  'leaves outputs past max_pull until they are pulled': KEEPS_NOTHING,
  'removes only jobs that are over and home, unless forced': KEEPS_NOTHING,
  'keeps a job whose copy at home has changed, and does not overwrite that copy': KEEPS_NOTHING,
  'F8: resumes a broken download, and starts a damaged one afresh': KEEPS_NOTHING,
};

export function kubeTarget(name, settings, skip?): Target {
  const suite = unique('contract');
  const folders = [];
  afterAll(async () => {
    await kubectl(['delete', '-n', 'research', 'jobs,localqueues,pvc', '-l', `suite=${suite}`, '--wait=false']);
    for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  });
  return {
    name,
    skip,
    cluster() {
      const cluster = kubeCluster({ ...settings, labels: { suite }, volumes: { '/data': 'datasets' } });
      if (cluster.root) folders.push(rootPathOf(cluster));
      return cluster;
    },
    inJob({ id, remoteDir }, line) {
      const work = `${remoteDir ?? `/.sortie/pod/root/jobs/${id}`}/work`;
      return openInPod('research', id, `cd ${work} && ${line}`);
    },
    hold: {
      /** Each job gets a stopped queue of its own. */
      get flags() {
        const metadata = { name: unique('held'), namespace: 'research', labels: { suite } };
        const queue = {
          apiVersion: KUEUE,
          kind: 'LocalQueue',
          metadata,
          spec: { clusterQueue: 'cpu', stopPolicy: 'Hold' },
        };
        kubectlSync(['create', '-f', '-'], JSON.stringify(queue));
        return ['--queue', metadata.name];
      },
      async release({ id }) {
        const { labels } = JSON.parse(await kubectl(['get', '-n', 'research', 'job', id, '-o', 'json'])).metadata;
        const patch = ['--type', 'merge', '-p', '{"spec": {"stopPolicy": "None"}}'];
        await kubectl(['patch', '-n', 'research', 'localqueue', labels['kueue.x-k8s.io/queue-name'], ...patch]);
      },
    },
    lastingFolder() {
      const clientPath = mkdtempSync(join(volumePath('datasets'), 'lasting-'));
      chmodSync(clientPath, 0o777);
      folders.push(clientPath);
      return { path: `/data/${basename(clientPath)}`, clientPath };
    },
  };
}
