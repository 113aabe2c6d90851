import type { Duplex } from 'node:stream';
import { isKind, SortieError } from '../../errors.ts';
import type { Capacity } from '../../model/capacity.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import type { KubernetesCluster } from '../../model/kubernetes-cluster.ts';
import type { LoadPlan } from '../../model/load-plan.ts';
import { nativeNameOf } from '../../model/native-name.ts';
import type { Watcher } from '../../model/progress.ts';
import { nodeOfRank } from '../../model/ranks.ts';
import type { Placement, Run, Submission } from '../../model/run.ts';
import type { JobSpec, Secrets, Snapshot } from '../../model/spec.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { formatBytes } from '../../text/format.ts';
import { quoteAll } from '../../text/shell-words.ts';
import type { Attachment } from '../../transport/shell.ts';
import type { AllJobs } from '../all-jobs.ts';
import type {
  Finding,
  Following,
  ListedPod,
  Observation,
  Outputs,
  Plan,
  RemovalGuard,
  RunEvent,
  Support,
  Surroundings,
} from '../backend.ts';
import { missingPathsOn } from '../folder/paths.ts';
import { sendJob, withdrawJob } from '../folder/send.ts';
import { totalBytes, uploadPacks } from '../folder/upload.ts';
import type { Gates } from '../gates.ts';
import type { LoadDriver } from '../load/driver.ts';
import { allJobsOf } from './all-jobs.ts';
import { attachInPod } from './attach.ts';
import { filesOf, rootPathOf, routeOf } from './bundle.ts';
import { cancelJobs } from './cancel.ts';
import { endHolds } from './control.ts';
import { siteFindings } from './findings.ts';
import { followPods } from './follow.ts';
import { PodGates } from './gates.ts';
import { InPodStore } from './in-pod/store.ts';
import { capacityOf, look } from './insight/capacity.ts';
import { diagnoseJob } from './insight/diagnosis.ts';
import { Reader } from './insight/reader.ts';
import { mergeSecret, missingSecrets, storeSecret } from './lasting-secrets.ts';
import { JobLauncher, type Launcher } from './launcher.ts';
import { queueOf } from './manifest.ts';
import type { Namespace } from './namespace.ts';
import { FILES_WORD, idOf, isRunning, type Pod } from './objects.ts';
import { observeJobs } from './observe.ts';
import type { Parts } from './parts.ts';
import { planJob } from './plan.ts';
import type { PodAccess } from './pod-access.ts';
import { isFiller, partName, partOf } from './ranks/parts.ts';
import { RankedStore } from './ranks/store.ts';
import { hasDefaultQueue, openNamespace, pinDefaults, readDemands } from './site.ts';
import type { Store } from './store.ts';
import { openEachTask } from './sweeps/outputs.ts';
import { WORKSPACE_LAG_SECONDS } from './workspace/access.ts';
import { adoptClaims, adoptFirstClaims, deleteClaims, getClaim, whyUnbound } from './workspace/claims.ts';
import { claimName, hasVolumePerPod } from './workspace/layout.ts';
import { hasRunUnseen, makeVolume } from './workspace/own-volume.ts';
import { PodVolumesStore } from './workspace/pod-volumes.ts';
import { WorkspaceStore } from './workspace/store.ts';
import { surveyStorage, surveyStorageFor } from './workspace/survey.ts';

/** A job is a batch/v1 Job with a fixed name, so creating it twice makes one. */
export class KubernetesBackend {
  protected cluster: KubernetesCluster;
  protected readonly surroundings: Surroundings;
  private surveyed: Promise<Cluster> | undefined;
  private stores: { cluster: KubernetesCluster; workspace: WorkspaceStore } | undefined;
  private opened: Namespace | undefined;
  /** Submissions that have put no folder on the workspace, which may be the very thing that is out of reach. */
  private readonly unsent = new Set<string>();
  /** Those whose large snapshot is on their own volume already. */
  private readonly preloaded = new Set<string>();

  constructor(cluster: KubernetesCluster, surroundings: Surroundings) {
    this.cluster = cluster;
    this.surroundings = surroundings;
  }

  get supports(): Support {
    return {
      keepsFiles: keepsFiles(this.cluster),
      keepsNoSnapshots: !this.cluster.workspace,
      checksOutGit: false,
      lagSeconds: this.lagSeconds,
    };
  }

  get lagSeconds(): number {
    return keepsFiles(this.cluster) ? WORKSPACE_LAG_SECONDS : 0;
  }

  get gates(): Gates {
    return new PodGates(this.pods, this.launcher, (job) => this.discard(job));
  }

  async survey(signal?: AbortSignal, spec?: JobSpec): Promise<Cluster> {
    await this.surveyOnce(signal);
    const { home } = this.surroundings;
    const settle = (found: Partial<KubernetesCluster>): void => {
      this.cluster = { ...this.cluster, ...found };
    };
    if (spec?.sweep && !queueOf(this.cluster, spec))
      settle({ hasDefaultQueue: await hasDefaultQueue(this.namespace, signal) });
    if (this.cluster.autoWorkspace) settle(await surveyStorage(this.cluster, this.namespace, home, signal));
    if (this.cluster.autoWorkspace && spec)
      settle(await surveyStorageFor(this.cluster, this.namespace, home, spec, signal));
    return this.cluster;
  }

  plan(job: Submission): Plan {
    return planJob(this.cluster, this.launcher, job, this.surroundings.isDetached);
  }

  async objections(job: Submission, signal?: AbortSignal): Promise<string[] | undefined> {
    const { launcher } = this;
    const outcomes = await Promise.allSettled([
      launcher.checkReferences(job, signal),
      launcher.rehearse?.(job, signal),
    ]);
    const objections = outcomes.flatMap((outcome) => {
      if (outcome.status === 'fulfilled') return [];
      if (!isKind(outcome.reason, 'rejected', 'cluster', 'usage')) throw outcome.reason;
      return [`${outcome.reason.message} ${outcome.reason.hint ?? ''}`.trim()];
    });
    return launcher.rehearse || objections.length ? objections : undefined;
  }

  /** From a pod with the job's claims, which only a cluster with a workspace has at hand. */
  async missingPaths(job: Submission, paths: string[], signal?: AbortSignal): Promise<string[] | undefined> {
    return this.cluster.workspace
      ? missingPathsOn(this.workspace.access.rootWithClaims(job), paths, signal)
      : undefined;
  }

  async connect(signal?: AbortSignal): Promise<void> {
    await this.surveyOnce(signal);
  }

  async disconnect(): Promise<boolean> {
    return false;
  }

  async submit(job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement> {
    const { cluster, launcher } = this;
    this.unsent.add(job.id);
    await launcher.checkReferences(job, watcher.signal);
    if (routeOf(cluster, job) === 'workspace') {
      // The pod makes the environment and reads the secrets, so the folder is sent without either.
      const bare: Submission = { ...job, spec: { ...job.spec, prepare: undefined, secretNames: [] } };
      await sendJob(this.workspace.access.root(job), { job: bare, secrets: {}, files: filesOf(job) }, watcher);
    }
    this.unsent.delete(job.id);
    if (cluster.autoWorkspace && (await makeVolume(this.workspace.access, job, watcher))) this.preloaded.add(job.id);
    await launcher.create(job, secrets, watcher);
    // The job is accepted, whatever comes of this.
    if (hasVolumePerPod(cluster, job.spec)) await adoptFirstClaims(this.namespace, job, watcher.signal).catch(() => {});
    return this.placementOf(job);
  }

  stillNeedsClient(job: Run): string | undefined {
    if (routeOf(this.cluster, job) !== 'stream' || this.preloaded.has(job.id)) return undefined;
    return `The folder (${formatBytes(totalBytes(job.snapshot?.packs ?? []))}) can only be sent to a running pod, so this waits for one.`;
  }

  observe(jobs: Run[], signal?: AbortSignal): Promise<Observation[]> {
    return observeJobs(this.parts, jobs, signal);
  }

  /** A Job that is created after this has no Secret to start from. */
  async withdraw(job: Submission): Promise<Placement | undefined> {
    if (await this.launcher.exists(job)) return this.placementOf(job);
    await this.launcher.deleteCompanions(job);
    if (await this.launcher.exists(job)) return this.placementOf(job);
    const mayHaveRun = this.cluster.autoWorkspace && !this.unsent.has(job.id);
    if (mayHaveRun && (await hasRunUnseen(this.workspace.access, job))) return this.placementOf(job);
    await Promise.all([this.removeUnusedFolder(job), this.dropClaims(job)]);
    return undefined;
  }

  cancel(jobs: Run[]): Promise<void> {
    return cancelJobs(this.parts, () => this.namespace, jobs);
  }

  watch(job: Run, offset: number, watcher: Following): AsyncGenerator<RunEvent, void> {
    return followPods(this.parts, job, offset, watcher);
  }

  readLog(job: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    return this.store.readLog(job, offset, signal);
  }

  openOutputs(job: Run, signal?: AbortSignal): Promise<Outputs> {
    return this.store.openOutputs(job, signal);
  }

  openTaskOutputs(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<Outputs> {
    return keepsFiles(this.cluster)
      ? this.workspace.openTaskOutputs(sweep, tasks, signal)
      : openEachTask(this.store, sweep, tasks, signal);
  }

  async release(job: Run): Promise<void> {
    if (!job.spec.pod?.keep) return this.deleteObjects(job);
    await endHolds(this.pods, (await this.pods.podsOf(job.id)).filter(isRunning));
  }

  async remove(jobs: Run[], guard?: RemovalGuard): Promise<void> {
    for (const job of jobs) if (!job.released || job.spec.pod?.keep) await this.deleteObjects(job);
    await this.launcher.deleteOrphans();
    await this.store.remove(jobs, guard);
  }

  upload(snapshot: Snapshot, watcher: Watcher): Promise<number> {
    return uploadPacks(this.workspace.access.root(), snapshot.packs, watcher);
  }

  async enter(job: Run, rank: number, command: string[], attachment: Attachment): Promise<number> {
    const node = nodeOfRank(job, rank) ?? 0;
    const dir = `${rootPathOf(this.cluster, partOf(job, node))}/jobs/${partName(job, node)}`;
    const script = `exec sh ${FILES_WORD}/enter.sh ${quoteAll([dir, String(rank), ...command])}`;
    return attachInPod(this.cluster.name, this.pods.shellIn(await this.runningPod(job, rank)), script, attachment);
  }

  async portOpener(job: Run, rank: number): Promise<(port: number) => Promise<Duplex>> {
    const pod = await this.runningPod(job, rank);
    return (port) => this.pods.connectTo(job, pod, port);
  }

  isNameInUse(job: Submission, signal?: AbortSignal): Promise<boolean> {
    return this.launcher.isNameInUse(job, signal);
  }

  storeSecret(name: string, secrets: Secrets, signal?: AbortSignal, mayTakeOver = false): Promise<void> {
    return storeSecret(this.namespace, name, secrets, mayTakeOver, signal);
  }

  mergeSecret(name: string, secrets: Secrets, defaults: Secrets, signal?: AbortSignal): Promise<string[]> {
    return mergeSecret(this.namespace, name, secrets, defaults, signal);
  }

  missingSecrets(names: string[], signal?: AbortSignal): Promise<string[]> {
    return missingSecrets(this.namespace, names, signal);
  }

  async loadDriver(plan: LoadPlan): Promise<LoadDriver | undefined> {
    return (await import('./load/driver.ts')).openKubeLoad(() => this.namespace, this.launcher, plan);
  }

  async check(signal?: AbortSignal): Promise<Finding[]> {
    await this.survey(signal);
    return siteFindings(this.cluster, this.namespace, signal);
  }

  diagnose(job: Run, signal?: AbortSignal): Promise<Diagnosis> {
    const { cluster, launcher, pods: access } = this;
    return diagnoseJob({ cluster, launcher, access, reader: this.reader(signal) }, job, signal);
  }

  async listPods(jobs: Run[], signal?: AbortSignal): Promise<ListedPod[]> {
    const pods = await this.pods.podsOfAll(jobs, signal);
    return pods
      .filter((pod) => !isFiller(pod))
      .map((pod) => ({
        job: idOf(pod),
        name: pod.metadata.name,
        node: pod.spec?.nodeName ?? null,
        phase: pod.status?.phase ?? null,
      }));
  }

  openJobs(signal?: AbortSignal): AllJobs | undefined {
    return this.cluster.runai ? undefined : allJobsOf(this.namespace, signal);
  }

  async capacity(signal?: AbortSignal): Promise<Capacity> {
    return capacityOf(await look(new Reader(this.namespace, signal), true), this.cluster.gpuResource);
  }

  protected reader(signal: AbortSignal | undefined): Reader | undefined {
    return new Reader(this.namespace, signal);
  }

  /** A failure is not remembered: the next caller asks again. */
  protected async surveyOnce(signal: AbortSignal | undefined): Promise<void> {
    this.surveyed ??= this.surveySite(signal).catch((error) => {
      this.surveyed = undefined;
      throw error;
    });
    await this.surveyed;
  }

  /** It keeps what it has found, also if it then fails: a dry run goes by that. */
  protected async surveySite(signal: AbortSignal | undefined): Promise<Cluster> {
    this.cluster = pinDefaults(this.cluster, this.namespace);
    this.cluster = { ...this.cluster, ...(await readDemands(this.cluster, this.namespace, signal)) };
    return this.cluster;
  }

  protected get launcher(): Launcher {
    return new JobLauncher(this.cluster, () => this.namespace, this.surroundings);
  }

  protected get pods(): PodAccess {
    return this.namespace;
  }

  protected get namespace(): Namespace {
    this.opened ??= openNamespace(this.cluster, this.surroundings);
    return this.opened;
  }

  private get parts(): Parts {
    const { cluster, launcher, pods: access, store, surroundings } = this;
    return {
      cluster,
      access,
      launcher,
      store,
      home: surroundings.home,
      keepClaims: async (pods, signal) => cluster.autoWorkspace && adoptClaims(this.namespace, pods, signal),
      whyUnbound: (claim) => whyUnbound(this.namespace, claim),
      claimMadeAt: async ({ id }) =>
        cluster.autoWorkspace && (await getClaim(this.namespace, claimName(id)))?.metadata.creationTimestamp,
      dropClaims: (job) => this.dropClaims(job),
    };
  }

  private get workspace(): WorkspaceStore {
    if (this.stores?.cluster !== this.cluster)
      this.stores = {
        cluster: this.cluster,
        workspace: new WorkspaceStore(this.cluster, this.namespace, this.surroundings),
      };
    return this.stores.workspace;
  }

  private get store(): Store {
    const { cluster, surroundings } = this;
    const { home } = surroundings;
    if (!keepsFiles(cluster)) return new RankedStore(new InPodStore(cluster, this.pods, home), home);
    if (!cluster.autoWorkspace) return new RankedStore(this.workspace, home, { shareFolder: true });
    const ofRanks = cluster.autoWorkspace.isShareable
      ? this.workspace
      : new PodVolumesStore(cluster, this.namespace, surroundings);
    return new RankedStore(this.workspace, home, { ofRanks });
  }

  private async dropClaims(job: Submission): Promise<void> {
    if (this.cluster.autoWorkspace) await deleteClaims(this.namespace, this.cluster, job);
  }

  private async runningPod(job: Run, rank: number): Promise<Pod> {
    const pod = (await this.pods.podsOf(partName(job, nodeOfRank(job, rank) ?? 0))).findLast(isRunning);
    if (pod) return pod;
    throw new SortieError(
      'cluster',
      `${job.id} has no running pod${rank ? ` of rank ${rank}` : ''}.`,
      `See: sortie status ${job.id}`,
    );
  }

  private placementOf(job: Submission): Placement {
    return { nativeId: nativeNameOf(job), root: keepsFiles(this.cluster) ? rootPathOf(this.cluster, job) : undefined };
  }

  private async discard(job: Run): Promise<void> {
    await this.deleteObjects(job);
    await (this.cluster.workspace ? this.removeUnusedFolder(job) : this.store.remove([job]));
  }

  /** `gc` passes over a job that never ran, so its folder would keep its packs for good. */
  private async removeUnusedFolder(job: Submission): Promise<void> {
    if (routeOf(this.cluster, job) !== 'workspace' || this.unsent.has(job.id)) return;
    await withdrawJob(this.workspace.access.root(job), job).catch((error) => {
      if (!isKind(error, 'cluster')) throw error;
    });
  }

  private async deleteObjects(job: Run): Promise<void> {
    await Promise.all([this.launcher.delete(job), this.launcher.deleteCompanions(job)]);
    await this.dropClaims(job);
  }
}
