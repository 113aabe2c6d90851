import type { Cluster, KubernetesCluster } from '../../job/cluster.ts';
import { isKind } from '../../job/errors.ts';
import { formatBytes } from '../../job/format.ts';
import type { Watcher } from '../../job/progress.ts';
import type { JobRecord, Placement, Submission } from '../../job/record.ts';
import type { Secrets, Snapshot } from '../../job/spec.ts';
import type {
  Backend,
  Capabilities,
  Finding,
  Following,
  JobEvent,
  Observation,
  Outputs,
  Plan,
  Surroundings,
} from '../backend.ts';
import { sendJob, withdrawJob } from '../folder/send.ts';
import { totalBytes, uploadPacks } from '../folder/upload.ts';
import { filesOf, routeOf, secretContents } from './bundle.ts';
import { releaseHold, stopFromWithin } from './control.ts';
import { checkReferences, createJob } from './create.ts';
import { feedPod } from './in-pod/feed.ts';
import { InPodStore } from './in-pod/store.ts';
import type { Namespace } from './namespace.ts';
import { isOver, isRunning } from './objects.ts';
import { observeJobs } from './observe.ts';
import { planJob } from './plan.ts';
import { PodTracker } from './pod-tracker.ts';
import { deleteSecrets, sweepSecrets } from './secrets.ts';
import { openNamespace, pinDefaults, readSecurity, siteFindings } from './site.ts';
import type { Store } from './store.ts';
import { verdictOfPods } from './verdict.ts';
import { WORKSPACE_LAG_SECONDS, WorkspaceStore } from './workspace/store.ts';

/** A job is a batch/v1 Job named by its id, so creating it twice makes one. */
export class KubernetesBackend implements Backend {
  readonly capabilities: Capabilities;
  readonly lagSeconds: number;
  private cluster: KubernetesCluster;
  private readonly surroundings: Surroundings;
  private surveyed: Promise<Cluster> | undefined;
  private opened: Namespace | undefined;
  /** Submissions that have put no folder on the workspace, which may be the very thing that is out of reach. */
  private readonly unsent = new Set<string>();

  constructor(cluster: KubernetesCluster, surroundings: Surroundings) {
    this.cluster = cluster;
    this.surroundings = surroundings;
    this.capabilities = { keepsFiles: Boolean(cluster.workspace), checksOutGit: false, retries: true };
    this.lagSeconds = cluster.workspace ? WORKSPACE_LAG_SECONDS : 0;
  }

  survey(signal?: AbortSignal): Promise<Cluster> {
    this.surveyed ??= (async () => {
      this.cluster = pinDefaults(this.cluster, this.namespace);
      this.cluster = { ...this.cluster, ...(await readSecurity(this.cluster, this.namespace, signal)) };
      return this.cluster;
    })();
    return this.surveyed;
  }

  plan(job: Submission): Plan {
    return planJob(this.cluster, job);
  }

  async connect(signal?: AbortSignal): Promise<void> {
    await this.survey(signal);
  }

  async disconnect(): Promise<boolean> {
    return false;
  }

  async submit(job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement> {
    const { cluster, namespace } = this;
    const contents = secretContents(cluster, this.surroundings.home, job, secrets);
    this.unsent.add(job.id);
    await checkReferences(cluster, namespace, job, watcher.signal);
    if (routeOf(cluster, job) === 'workspace') {
      // The pod makes the environment and reads the secrets, so the folder is sent without either.
      const bare: Submission = { ...job, spec: { ...job.spec, prepare: undefined, secretNames: [] } };
      await sendJob(this.workspace.root(job), { job: bare, secrets: {}, files: filesOf(job) }, watcher);
    }
    this.unsent.delete(job.id);
    await createJob(cluster, namespace, this.surroundings.home, job, contents, watcher);
    return this.placementOf(job);
  }

  stillNeedsClient(job: JobRecord): string | undefined {
    if (routeOf(this.cluster, job) !== 'stream') return undefined;
    return `The folder (${formatBytes(totalBytes(job.snapshot?.packs ?? []))}) can only be sent to a running pod, so this waits for one.`;
  }

  observe(jobs: JobRecord[], signal?: AbortSignal): Promise<Observation[]> {
    return observeJobs(this.cluster, this.namespace, this.store, jobs, signal);
  }

  /** A Job that is created after this has no Secret to start from. */
  async withdraw(job: Submission): Promise<Placement | undefined> {
    if (await this.namespace.getJob(job.id)) return this.placementOf(job);
    await deleteSecrets(this.namespace, job.id);
    if (await this.namespace.getJob(job.id)) return this.placementOf(job);
    // `gc` passes over a job that never ran, so its folder would keep its packs for good.
    if (routeOf(this.cluster, job) === 'workspace' && !this.unsent.has(job.id))
      await withdrawJob(this.workspace.root(job), job).catch((error) => {
        if (!isKind(error, 'cluster')) throw error;
      });
    return undefined;
  }

  /** A running job is stopped from within, since deleting its pod would take its log and outputs too. */
  async cancel(jobs: JobRecord[]): Promise<void> {
    for (const job of jobs) {
      const pods = await this.namespace.podsOf(job.id);
      const last = pods.at(-1);
      if (last && isOver(last) && verdictOfPods(job, pods, undefined)) continue;
      if (
        last &&
        isRunning(last) &&
        (this.store.loggedExit(job, last) ? !job.spec.retries : await stopFromWithin(this.namespace, last))
      )
        continue;
      await this.store.settle(job, { ...job.status, state: 'cancelled' }, await this.namespace.podsOf(job.id));
      await this.namespace.deleteJob(job.id);
    }
  }

  async *watch(job: JobRecord, offset: number, watcher: Following): AsyncGenerator<JobEvent, void> {
    const done = new AbortController();
    const signal = AbortSignal.any([watcher.signal, done.signal]);
    const tracker = new PodTracker(this.namespace.watchPodsOf(job.id, signal), signal);
    const { store } = this;
    let known = job;
    let fed: string | undefined;
    try {
      for await (const log of store.followLog(job, offset, tracker, signal)) {
        if (log) yield { log };
        const { pods } = tracker;
        if (log || !pods) continue;
        const pod = pods.at(-1);
        if (pod && isRunning(pod) && fed !== pod.metadata.uid && this.stillNeedsClient(job)) {
          await feedPod(this.cluster, this.namespace, this.surroundings.home, job, pod, { ...watcher, signal });
          fed = pod.metadata.uid;
          yield { handedOver: true };
        }
        const seen = verdictOfPods(known, pods, pod && store.loggedExit(job, pod));
        const status = seen?.endedAt && store.keepsFiles ? await store.settle(known, seen, pods) : seen;
        const isNews = status && JSON.stringify(status) !== JSON.stringify(known.status);
        if (isNews) known = { ...known, status };
        yield isNews ? { status, ending: false } : { alive: true };
      }
    } finally {
      done.abort();
      await tracker.finished();
    }
  }

  readLog(job: JobRecord, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    return this.store.readLog(job, offset, signal);
  }

  openOutputs(job: JobRecord, signal?: AbortSignal): Promise<Outputs> {
    return this.store.openOutputs(job, signal);
  }

  async release(job: JobRecord): Promise<void> {
    if (!job.spec.pod?.keep) return this.deleteObjects(job);
    await releaseHold(this.namespace, await this.namespace.podsOf(job.id));
  }

  async remove(jobs: JobRecord[]): Promise<void> {
    for (const job of jobs) if (!job.released || job.spec.pod?.keep) await this.deleteObjects(job);
    await sweepSecrets(this.namespace, this.surroundings.home);
    await this.store.remove(jobs);
  }

  upload(snapshot: Snapshot, watcher: Watcher): Promise<number> {
    return uploadPacks(this.workspace.root(), snapshot.packs, watcher);
  }

  check(signal?: AbortSignal): Promise<Finding[]> {
    return siteFindings(this.cluster, this.namespace, signal);
  }

  private get namespace(): Namespace {
    this.opened ??= openNamespace(this.cluster, this.surroundings);
    return this.opened;
  }

  private get workspace(): WorkspaceStore {
    return new WorkspaceStore(this.cluster, this.namespace, this.surroundings);
  }

  private get store(): Store {
    return this.cluster.workspace
      ? this.workspace
      : new InPodStore(this.cluster, this.namespace, this.surroundings.home);
  }

  private placementOf({ id }: Submission): Placement {
    return { nativeId: id, root: this.cluster.workspace && this.cluster.root };
  }

  private async deleteObjects({ id }: JobRecord): Promise<void> {
    await Promise.all([this.namespace.deleteJob(id), deleteSecrets(this.namespace, id)]);
  }
}
