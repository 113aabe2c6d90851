import { SortieError } from '../../errors.ts';
import { nodeOfRank } from '../../model/ranks.ts';
import type { Run } from '../../model/run.ts';
import { quoteAll } from '../../text/shell-words.ts';
import type { Inside } from '../backend.ts';
import { attachInPod } from './attach.ts';
import { rootPathOf } from './bundle.ts';
import { FILES_WORD, isRunning, type Pod } from './objects.ts';
import { partOf } from './ranks/parts.ts';
import type { Site } from './site.ts';

export function insideOf(site: Site): Inside {
  const find = async (job: Run, rank: number): Promise<{ part: Run; pod: Pod }> => {
    const part = partOf(job, nodeOfRank(job, rank) ?? 0);
    const pod = (await site.access.podsOf(part.id)).findLast(isRunning);
    if (pod) return { part, pod };
    const which = rank ? ` of rank ${rank}` : '';
    throw new SortieError('cluster', `${job.id} has no running pod${which}.`, `See: sortie status ${job.id}`);
  };
  return {
    async enter(job, rank, command, attachment) {
      const { part, pod } = await find(job, rank);
      const dir = `${rootPathOf(site.cluster, part)}/jobs/${part.id}`;
      const script = `exec sh ${FILES_WORD}/enter.sh ${quoteAll([dir, String(rank), ...command])}`;
      return attachInPod(site.cluster.name, site.access.shellIn(pod), script, attachment);
    },
    async portOpener(job, rank) {
      const { pod } = await find(job, rank);
      return (port) => site.access.connectTo(job, pod, port);
    },
  };
}
