import type { Gate } from '../../model/race.ts';
import type { Run } from '../../model/run.ts';
import claim from '../../runner/claim.sh?raw';
import { tolerate } from '../../transport/kube/api.ts';
import { ask, compact, sectionNamed } from '../../transport/shell.ts';
import type { Gates } from '../gates.ts';
import { wonSecretName } from './bundle.ts';
import { exitOf } from './exit-record.ts';
import { deleteObjects, removeUnusedFolder } from './files.ts';
import { legsAt } from './legs.ts';
import { isOver, isRunning, type Pod, SCRATCH_WORD } from './objects.ts';
import { latestOfEachRank } from './ranks/parts.ts';
import type { Site } from './site.ts';

/** A pod that has come later may be past its gate already, without a gate file. */
const OPEN = `${compact(claim)}mkdir -p ${SCRATCH_WORD} && cd ${SCRATCH_WORD} && claim gate open || exit
ticks=0
until [ -e passed ] || [ "$owner" != open ] || [ "$ticks" -ge 40 ]; do ticks=$((ticks + 1)); sleep 0.05 || break; done
if [ -e passed ]; then mark passed; elif [ "$owner" != open ]; then mark expired; fi`;

/** A pod that is told to go, or is cancelled, ends alike on both sides of its gate. */
const CAUSES_PAST_THE_GATE = ['exit', 'oom', 'timeout', 'setup'];

/** Each pod has a gate in its own scratch folder, and counts as waiting there from the moment that it runs. */
export function gatesAt(site: Site): Gates {
  const openPod = async (pod: Pod, signal: AbortSignal | undefined): Promise<Gate['at']> => {
    const reply = await ask(site.access.shellIn(pod), { script: OPEN, signal });
    return sectionNamed(reply, 'passed') ? 'passed' : sectionNamed(reply, 'expired') ? 'expired' : 'waiting';
  };
  return {
    async *watch(job, signal) {
      for await (const pods of site.access.watchPodsOf(job.id, signal)) yield gateOf(job, pods);
    },
    look: async (job, signal) => gateOf(job, await site.access.podsOf(job.id, signal)),
    async hasPassed(job, signal) {
      const [first] = latestOfEachRank(job, await site.access.podsOf(job.id, signal));
      const script = `[ ! -e ${SCRATCH_WORD}/passed ] || mark passed`;
      if (first && isRunning(first)) return (await ask(site.access.shellIn(first), { script, signal })).length > 0;
      const won = site.hasApi && site.namespace.get('secrets', wonSecretName(job.id), signal).catch(tolerate(403, 404));
      return Boolean(await won);
    },
    /** Rank 0's gate is the one that counts. */
    async open(job, instance, signal) {
      const pods = await site.access.podsOf(job.id, signal);
      const [first, ...others] = latestOfEachRank(job, pods);
      if (first?.metadata.uid !== instance) return gateOf(job, pods);
      const at = isRunning(first) ? await openPod(first, signal) : gateOf(job, pods).at;
      if (at === 'passed') await Promise.all(others.map((pod) => pod && isRunning(pod) && openPod(pod, signal)));
      return { at, instance };
    },
    async keepOpen(job) {
      await site.launcher.markWon?.(job);
      return site.launcher.markWon !== undefined;
    },
    legs: legsAt(site),
    async discard(job) {
      await deleteObjects(site, job);
      await (site.cluster.workspace ? removeUnusedFolder(site, job) : site.store.remove([job]));
    },
  };
}

function gateOf(job: Run, pods: Pod[]): Gate {
  const latest = latestOfEachRank(job, pods);
  const [first] = latest;
  const cause = first && isOver(first) ? exitOf(first)?.cause : undefined;
  const instance = first?.metadata.uid ?? '';
  if (cause === 'gate') return { at: 'expired', instance };
  if (cause && CAUSES_PAST_THE_GATE.includes(cause)) return { at: 'passed', instance };
  const areAllThere = latest.every((pod) => pod && isRunning(pod) && !pod.metadata.deletionTimestamp);
  return { at: areAllThere ? 'waiting' : 'away', instance };
}
