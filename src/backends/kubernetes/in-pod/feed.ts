import { existsSync } from 'node:fs';
import type { Watcher } from '../../../model/progress.ts';
import type { Run } from '../../../model/run.ts';
import { packPath } from '../../../snapshot/index.ts';
import { literalTemplate } from '../../../text/shell-words.ts';
import type { Root } from '../../folder/root.ts';
import { uploadPacks } from '../../folder/upload.ts';
import { accessToRoot, rootPathOf } from '../bundle.ts';
import type { Pod } from '../objects.ts';
import { partOf, rankOf } from '../ranks/parts.ts';
import type { Site } from '../site.ts';

/** Streams a large snapshot to the pod that waits for it. A pod that has it already is sent nothing. */
export async function feedPod(site: Site, job: Run, pod: Pod, watcher: Watcher): Promise<void> {
  const { cluster, access, surroundings } = site;
  const packs = job.snapshot?.packs ?? [];
  // The machine that submitted it has the snapshot.
  if (job.isAdopted && !packs.every((pack) => existsSync(packPath(surroundings.home, pack)))) return;
  const root: Root = {
    cluster: cluster.name,
    template: literalTemplate(rootPathOf(cluster, partOf(job, rankOf(pod)))),
    identity: `pod-${job.id}`,
    access: accessToRoot(cluster),
    isFleeting: true,
    home: surroundings.home,
    lagSeconds: 0,
    shell: async () => access.shellIn(pod),
  };
  await uploadPacks(root, packs, watcher);
}
