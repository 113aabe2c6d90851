import type { KubernetesCluster } from '../../../model/kubernetes-cluster.ts';
import type { Watcher } from '../../../model/progress.ts';
import type { Run } from '../../../model/run.ts';
import { literalTemplate } from '../../../text/shell-words.ts';
import type { Root } from '../../folder/root.ts';
import { uploadPacks } from '../../folder/upload.ts';
import { accessToRoot, rootPathOf } from '../bundle.ts';
import type { Pod } from '../objects.ts';
import type { PodAccess } from '../pod-access.ts';
import { partOf, rankOf } from '../ranks/parts.ts';

/** Streams a large snapshot to the pod that waits for it. A pod that has it already is sent nothing. */
export async function feedPod(
  cluster: KubernetesCluster,
  access: PodAccess,
  home: string,
  job: Run,
  pod: Pod,
  watcher: Watcher,
): Promise<void> {
  const root: Root = {
    cluster: cluster.name,
    template: literalTemplate(rootPathOf(cluster, partOf(job, rankOf(pod)))),
    identity: `pod-${job.id}`,
    access: accessToRoot(cluster),
    isFleeting: true,
    home,
    lagSeconds: 0,
    shell: async () => access.shellIn(pod),
  };
  await uploadPacks(root, job.snapshot?.packs ?? [], watcher);
}
