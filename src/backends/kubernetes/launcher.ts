import { stringify } from 'yaml';
import type { KubernetesCluster } from '../../model/kubernetes-cluster.ts';
import { nativeNameOf } from '../../model/native-name.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { type Sender, secretContents, secretName } from './bundle.ts';
import { createJob, deleteCompanions } from './create.ts';
import { requireJobFields } from './job-fields.ts';
import { jobManifest, serviceManifest } from './manifest.ts';
import type { Namespace } from './namespace.ts';
import { GAVE_UP, idOf, type KubeJob, type Workload } from './objects.ts';
import type { Json } from './pod-spec.ts';
import { checkReferences } from './references.ts';
import { createWonSecret, deleteOrphanedSecrets } from './secrets.ts';
import { type PodTemplate, sidecarRefusal } from './sidecars.ts';

/** Makes and removes whatever makes a job's pods. To the rest of the backend, that always looks like a Job. */
export interface Launcher {
  /** The exact request. It refuses what it cannot ask for, and does no I/O. */
  describe(job: Submission): string;
  /** Refuses a job that names something which the cluster lacks, or that the cluster would alter for the worse. */
  checkReferences(job: Submission, signal?: AbortSignal): Promise<void>;
  /** Has the server judge the request, and store nothing. It throws the refusal. */
  rehearse?(job: Submission, signal?: AbortSignal): Promise<void>;
  /** The object that `create` would send, and its collection, where the API makes the pods. */
  objectOf?(job: Submission): { path: string; manifest: Json };
  /** Doing it twice makes one. It throws `Unconfirmed` if the outcome is not known. */
  create(job: Submission, secrets: Secrets, watcher: Watcher): Promise<void>;
  /** Whether a request from a process that has died may still arrive. */
  isUnderWay?(job: Submission): boolean;
  list(jobs: Submission[], signal?: AbortSignal): Promise<KubeJob[]>;
  /** Kueue's Workloads, or `undefined` if there are none to read. */
  admissionOf(jobs: KubeJob[], signal?: AbortSignal): Promise<Workload[] | undefined>;
  exists(job: Submission): Promise<boolean>;
  isNameInUse(job: Submission, signal?: AbortSignal): Promise<boolean>;
  /** Leaves word for a job's later pods that it has won its race. */
  markWon?(job: Submission): Promise<void>;
  /** Ends a job whose pod cannot start, so that it does not start later. */
  giveUp(job: Submission, why: string): Promise<void>;
  delete(job: Submission): Promise<void>;
  /** Deletes what was made for the job beforehand, without which it cannot start. */
  deleteCompanions(job: Submission): Promise<void>;
  /** Deletes what submissions that never became a job have left. */
  deleteOrphans(): Promise<void>;
}

/** A batch/v1 Job. */
export class JobLauncher implements Launcher {
  protected readonly cluster: KubernetesCluster;
  private readonly open: () => Namespace;
  private readonly sender: Sender;

  /** `open` is called only when the cluster is needed, so that a plan needs no kubeconfig. */
  constructor(cluster: KubernetesCluster, open: () => Namespace, sender: Sender) {
    this.cluster = cluster;
    this.open = open;
    this.sender = sender;
  }

  describe(job: Submission): string {
    const objects = [this.manifest(job, [secretName(job.id, 0)]), this.service(job) ?? []].flat();
    const documents = objects.map((object) =>
      stringify(object, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' }),
    );
    return documents.join('---\n');
  }

  async checkReferences(job: Submission, signal?: AbortSignal): Promise<void> {
    const { cluster, namespace } = this;
    const { manifest } = this.objectOf(job);
    const [, , refusal] = await Promise.all([
      this.checkNames(job, signal),
      requireJobFields(namespace, manifest, signal),
      sidecarRefusal(cluster, namespace, this.templateIn(manifest), signal),
    ]);
    if (refusal) throw refusal;
  }

  objectOf(job: Submission): { path: string; manifest: Json } {
    return { path: this.pathOf(job), manifest: this.manifest(job, [secretName(job.id, 0)]) };
  }

  async objections(job: Submission, signal?: AbortSignal): Promise<void> {
    const body = this.objectOf(job).manifest;
    const query = { dryRun: 'All', fieldValidation: 'Strict' };
    await this.namespace.api.call(this.pathOf(job), { method: 'POST', body, query, signal });
  }

  create(job: Submission, secrets: Secrets, watcher: Watcher): Promise<void> {
    const contents = secretContents(this.cluster, this.sender, job, secrets);
    const manifest = this.manifest(
      job,
      contents.map((_, index) => secretName(job.id, index)),
    );
    return createJob(
      this.namespace,
      this.sender.home,
      { id: job.id, name: nativeNameOf(job), path: this.pathOf(job), manifest, service: this.service(job), contents },
      watcher,
    );
  }

  list(jobs: Submission[], signal?: AbortSignal): Promise<KubeJob[]> {
    return this.namespace.listByIds(
      'jobs',
      jobs.map(({ id }) => id),
      signal,
    );
  }

  admissionOf(jobs: KubeJob[], signal?: AbortSignal): Promise<Workload[] | undefined> {
    return this.namespace.workloadsOf(jobs, signal);
  }

  async exists(job: Submission): Promise<boolean> {
    return (await this.own(job)) !== undefined;
  }

  async isNameInUse(job: Submission, signal?: AbortSignal): Promise<boolean> {
    return (await this.namespace.getJob(nativeNameOf(job), signal, this.pathOf(job))) !== undefined;
  }

  async markWon(job: Submission): Promise<void> {
    const owner = await this.own(job);
    if (owner) await createWonSecret(this.namespace, owner);
  }

  /** One change both ends the Job and says why. */
  async giveUp(job: Submission, why: string): Promise<void> {
    if (job.spec.nativeName && !(await this.own(job))) return;
    const body = { metadata: { annotations: { [GAVE_UP]: why } }, spec: { activeDeadlineSeconds: 0 } };
    await this.namespace.api.call(this.namespace.path('jobs', nativeNameOf(job)), { method: 'PATCH', body });
  }

  async delete(job: Submission): Promise<void> {
    if (!job.spec.nativeName) return this.namespace.deleteJob(job.id, this.pathOf(job));
    const { name, uid } = (await this.own(job))?.metadata ?? {};
    if (name) await this.namespace.deleteJob(name, this.pathOf(job), uid);
  }

  deleteCompanions(job: Submission): Promise<void> {
    return deleteCompanions(this.namespace, job);
  }

  deleteOrphans(): Promise<void> {
    return deleteOrphanedSecrets(this.namespace, this.sender.home);
  }

  protected get namespace(): Namespace {
    return this.open();
  }

  protected checkNames(job: Submission, signal: AbortSignal | undefined): Promise<void> {
    return checkReferences(this.cluster, this.namespace, job, signal);
  }

  protected templateIn(manifest: Json): PodTemplate {
    return (manifest.spec as { template: PodTemplate }).template;
  }

  protected manifest(job: Submission, secretNames: string[]): Json {
    return jobManifest(this.cluster, job, secretNames);
  }

  protected service(job: Submission): Json | undefined {
    return serviceManifest(job);
  }

  /** The API's collection of such objects. */
  protected pathOf(_job: Submission): string {
    return this.namespace.path('jobs');
  }

  /** A name that the user chose may have passed to another job. */
  private async own(job: Submission): Promise<KubeJob | undefined> {
    const named = await this.namespace.getJob(nativeNameOf(job), undefined, this.pathOf(job));
    return named && idOf(named) === job.id ? named : undefined;
  }
}
