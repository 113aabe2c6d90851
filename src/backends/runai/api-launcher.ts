import { SortieError } from '../../errors.ts';
import type { RunaiCluster } from '../../model/kubernetes-cluster.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import { hasStatus } from '../../transport/kube/api.ts';
import { JobLauncher } from '../kubernetes/launcher.ts';
import { ID_LABEL, type KubeJob } from '../kubernetes/objects.ts';
import type { Json } from '../kubernetes/pod-spec.ts';
import type { PodTemplate } from '../kubernetes/sidecars.ts';
import { schedulerManifest } from './manifest.ts';

/** Route `api`: plain objects for the Run:ai or KAI scheduler. */
export class ApiLauncher extends JobLauncher {
  override async list(jobs: Submission[], signal?: AbortSignal): Promise<KubeJob[]> {
    const spread = jobs.find(isSpread);
    const [plain, pytorch] = await Promise.all([
      super.list(
        jobs.filter((job) => !isSpread(job)),
        signal,
      ),
      spread && this.namespace.api.list<KubeJob>(this.pathOf(spread), { labelSelector: ID_LABEL }, signal),
    ]);
    return [...plain, ...(pytorch?.items.map(asJob) ?? [])];
  }

  override async admissionOf(): Promise<undefined> {
    return undefined;
  }

  override giveUp(job: Submission, why: string): Promise<void> {
    return isSpread(job) ? this.delete(job) : super.giveUp(job, why);
  }

  protected override async checkNames(job: Submission, signal: AbortSignal | undefined): Promise<void> {
    // Here a queue is the scheduler's, and not Kueue's.
    await super.checkNames({ ...job, spec: { ...job.spec, queue: undefined, gpus: undefined } }, signal);
    if (!isSpread(job)) return;
    await this.namespace.api.call(this.pathOf(job), { query: { limit: 1 }, signal }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
      const hint = 'Ask for the Kubeflow training operator (v1), or set route = "cli".';
      throw new SortieError(
        'rejected',
        `${this.cluster.name} has no PyTorchJob, which a job on several nodes needs.`,
        hint,
      );
    });
  }

  protected override templateIn(manifest: Json): PodTemplate {
    const { pytorchReplicaSpecs } = manifest.spec as { pytorchReplicaSpecs?: { Master: { template: PodTemplate } } };
    return pytorchReplicaSpecs?.Master.template ?? super.templateIn(manifest);
  }

  protected override manifest(job: Submission, secretNames: string[]): Json {
    return schedulerManifest(this.cluster as RunaiCluster, job, secretNames);
  }

  /** The operator makes a Service for each pod. */
  protected override service(): undefined {
    return undefined;
  }

  protected override pathOf(job: Submission): string {
    return isSpread(job) ? this.namespace.pytorchJobsPath : super.pathOf(job);
  }
}

function isSpread({ spec }: Submission): boolean {
  return nodeCount(spec) > 1;
}

function asJob({ metadata, status }: KubeJob): KubeJob {
  const conditions = status?.conditions?.map((each) =>
    each.type === 'Succeeded' ? { ...each, type: 'Complete' } : each,
  );
  const waiting = conditions?.length ? undefined : 'The training operator has not taken it up yet.';
  return { metadata, spec: {}, status: { conditions }, waiting };
}
