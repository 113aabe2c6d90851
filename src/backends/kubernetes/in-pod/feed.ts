import type { KubernetesCluster } from '../../../job/cluster.ts';
import type { Watcher } from '../../../job/progress.ts';
import type { JobRecord } from '../../../job/record.ts';
import { literalTemplate } from '../../../job/shell-words.ts';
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
  job: JobRecord,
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
