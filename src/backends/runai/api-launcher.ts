import { SortieError } from '../../errors.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import type { RunaiCluster } from '../../model/runai-cluster.ts';
import { tolerate } from '../../transport/kube/api.ts';
import { type Launcher, objectLauncher } from '../kubernetes/launcher.ts';
import { ID_LABEL, type KubeJob } from '../kubernetes/objects.ts';
import type { PodTemplate } from '../kubernetes/sidecars.ts';
import type { Site } from '../kubernetes/site.ts';
import { schedulerManifest } from './manifest.ts';

type PyTorchSpec = { pytorchReplicaSpecs?: { Master: { template: PodTemplate } } };

/** Route `api`: plain objects for the Run:ai or KAI scheduler. The training operator makes a Service for each pod. */
export function apiLauncher(site: Site<RunaiCluster>): Launcher {
  const plain = objectLauncher(site, {
    pathOf: (job) => (isSpread(job) ? site.namespace.pytorchJobsPath : site.namespace.path('jobs')),
    manifest: (job, secretNames) => schedulerManifest(site.cluster, job, secretNames),
    templateIn: ({ spec }) => (spec as PyTorchSpec).pytorchReplicaSpecs?.Master.template,
  });
  return {
    ...plain,
    giveUp: (job, why) => (isSpread(job) ? plain.delete(job) : plain.giveUp(job, why)),
    async list(jobs, signal) {
      const { api, pytorchJobsPath } = site.namespace;
      const singles = jobs.filter((job) => !isSpread(job));
      const [listed, spread] = await Promise.all([
        plain.list(singles, signal),
        jobs.some(isSpread) ? api.list<KubeJob>(pytorchJobsPath, { labelSelector: ID_LABEL }, signal) : undefined,
      ]);
      return [...listed, ...(spread?.items.map(asJob) ?? [])];
    },
    async checkReferences(job, signal) {
      await plain.checkReferences(job, signal);
      const { api, cluster, pytorchJobsPath } = site.namespace;
      if (!isSpread(job) || (await api.call(pytorchJobsPath, { query: { limit: 1 }, signal }).catch(tolerate(404))))
        return;
      const hint = 'Ask for the Kubeflow training operator (v1), or set route = "cli".';
      throw new SortieError('rejected', `${cluster} has no PyTorchJob, which a job on several nodes needs.`, hint);
    },
  };
}

function isSpread({ spec }: Submission): boolean {
  return nodeCount(spec) > 1;
}

function asJob({ metadata, status }: KubeJob): KubeJob {
  const conditions = status?.conditions?.map((each) =>
    each.type === 'Succeeded' ? { ...each, type: 'Complete' } : each,
  );
  const waiting = conditions?.length ? undefined : { detail: 'The training operator has not taken it up yet.' };
  return { metadata, spec: {}, status: { conditions }, waiting };
}
