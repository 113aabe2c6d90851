import type { KubernetesCluster } from '../../../job/cluster.ts';
import { isKind, usageError } from '../../../job/errors.ts';
import { shortHash } from '../../../job/id.ts';
import type { PodSettings } from '../../../job/pod-settings.ts';
import { rankCount } from '../../../job/ranks.ts';
import type { JobRecord, Submission } from '../../../job/record.ts';
import { literalTemplate } from '../../../job/shell-words.ts';
import { isFinal, type Status } from '../../../job/status.ts';
import { sweepIdOf } from '../../../job/tasks.ts';
import { backoff } from '../../../system/time.ts';
import { hasStatus } from '../../../transport/kube/api.ts';
import { ask, type Shell, sectionNamed } from '../../../transport/shell.ts';
import { FolderMissing, type Outputs, type RemovalGuard, type Surroundings } from '../../backend.ts';
import { openFolderOutputs, openFolderTaskOutputs, removeFolders } from '../../folder/files.ts';
import { parseReports, reportScript } from '../../folder/reports.ts';
import { type Root, rootScript } from '../../folder/root.ts';
import { verdict } from '../../folder/verdict.ts';
import { readFolderLog, watchFolder } from '../../folder/watch.ts';
import { noOutputs } from '../../outputs/listing.ts';
import { accessToRoot, rootPathOf, routeOf } from '../bundle.ts';
import { exitOf, type PodExit, parsePodExit } from '../exit-record.ts';
import { queueOf } from '../manifest.ts';
import type { Namespace } from '../namespace.ts';
import { isRunning, type Pod, SCRATCH_WORD } from '../objects.ts';
import type { Tracking } from '../pod-tracker.ts';
import { isHearsay } from '../ranks/recorded-ends.ts';
import type { Store } from '../store.ts';
import { attended } from './attended.ts';
import { claimOfPod, getClaim } from './claims.ts';
import { parseFileTime } from './file-time.ts';
import { claimName, hasVolumePerPod } from './layout.ts';
import { NoPorter, Porter } from './porter.ts';
import { Visit } from './visit.ts';
import { workdirVolumes } from './workdir.ts';

/** A volume that several nodes share is NFS or its like. */
export const WORKSPACE_LAG_SECONDS = 30;

/** `pod.sh` adds to the runner's exit record, and needs a moment for that. */
const READ_POD_EXIT = `cd ${SCRATCH_WORD} && [ -d visits ] || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e exit ] || sleep 0.03; done
: >wanted; mark exit; cat exit 2>/dev/null || :`;

/** With a workspace, a job has a folder like one on Slurm. Its own pod, or else a porter, gives a shell there. */
export class WorkspaceStore implements Store {
  readonly keepsFiles = true;
  private readonly cluster: KubernetesCluster;
  private readonly namespace: Namespace;
  private readonly surroundings: Surroundings;
  private readonly podClaim: string | undefined;
  /** By job: the pod that a follower found lingering after its command. */
  private readonly lingering = new Map<string, { pod: Pod; exit: PodExit }>();

  /** `podClaim` makes it the store of one pod that has a volume of its own. */
  constructor(cluster: KubernetesCluster, namespace: Namespace, surroundings: Surroundings, podClaim?: string) {
    this.cluster = cluster;
    this.namespace = namespace;
    this.surroundings = surroundings;
    this.podClaim = podClaim;
  }

  /** The root, through a porter that runs as this job does, so that it can read what the job wrote. */
  root(job?: Submission, own: PodSettings = { volumes: job && workdirVolumes(job.spec) }): Root {
    return this.rootThrough(job, this.porter(job, own));
  }

  rootWithClaims(job: Submission): Root {
    const claims = Object.entries(job.spec.pod?.volumes ?? {}).filter(([, { claim }]) => claim);
    return this.root(job, { volumes: Object.fromEntries(claims) });
  }

  /** The job's folder still knows how it ended when its Job or pod has been deleted. */
  async settle(job: JobRecord, status: Status, pods: Pod[]): Promise<Status> {
    const exit = pods.slice(-1).map((pod) => exitOf(pod) ?? this.loggedExit(job, pod))[0];
    if (exit) return { ...status, logBytes: exit.logBytes };
    if (pods.some(isRunning)) return { ...status, logBytes: undefined };
    if (!isHearsay(status, 0, 1) && (status.startedAt || !this.cluster.autoWorkspace)) return status;
    if (!(await this.hasVolume(job))) return status;
    const root = this.root(job);
    // The exit record can come seconds after the command's end, and only that end tells which rank was first.
    const askEnd = `mark ended\nstat -c '%Y %y' "$root"/jobs/${job.id}/ended 2>/dev/null || :\n`;
    const placed = this.placed(job);
    const reply = await ask(await root.shell(), {
      script: rootScript(root, placed, {}) + askEnd + reportScript(root, [placed]),
    });
    const report = parseReports(reply).get(job.id);
    const commandEnd = parseFileTime(sectionNamed(reply, 'ended')?.text ?? '');
    const end = report?.exit && { endedAt: new Date(commandEnd || report.exit.at * 1000).toISOString() };
    if (!report?.exit || report.exit.cause === 'signal' || !isHearsay(status, 0, 1)) {
      return {
        ...status,
        ...end,
        startedAt: status.startedAt ?? (report?.started && new Date(report.started.at * 1000).toISOString()),
      };
    }
    const evidence = { job, report: { ...report, rootMissing: false }, mayRequeue: false, lagSeconds: 0 };
    return { ...verdict({ ...evidence, view: { kind: 'gone' }, now: Date.now() }), ...end };
  }

  async tasksWithFolders(sweep: JobRecord): Promise<Set<number>> {
    if (!(await this.hasVolume(sweep))) return new Set();
    const root = this.root(sweep);
    const list = `for folder in "$root/jobs/${sweep.id}".[0-9]*; do [ ! -d "$folder" ] || mark "\${folder##*.}"; done\n`;
    const reply = await ask(await root.shell(), { script: rootScript(root, sweep, {}) + list });
    return new Set(reply.map(({ name }) => Number(name)));
  }

  async *followLog(
    job: JobRecord,
    from: number,
    tracker: Tracking,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer | undefined, void> {
    for (let offset = from, failures = 0; ; ) {
      yield undefined;
      const pod = tracker.pods?.findLast((each) => this.isAtHand(each));
      if (!pod) {
        await tracker.pause(1000);
        continue;
      }
      const root = this.rootThrough(job, attended(this.namespace.shellIn(pod)));
      try {
        for await (const event of watchFolder(root, this.placed(job), offset, signal)) {
          failures = 0;
          if ('log' in event) offset += event.log.length;
          if ('report' in event && event.report.exit) await this.readPodExit(job, pod, signal);
          yield 'log' in event ? event.log : undefined;
        }
      } catch (error) {
        // The usual cause is that the pod has ended, which its watch is about to say.
        if (!isKind(error, 'unreachable', 'cluster') || hasStatus(error, 403) || ++failures > 8) throw error;
        await tracker.pause(backoff(failures, 50, 3000));
      }
    }
  }

  loggedExit(job: JobRecord, pod: Pod): PodExit | undefined {
    const known = this.lingering.get(job.id);
    return known?.pod.metadata.uid === pod.metadata.uid ? known.exit : undefined;
  }

  async *readLog(job: JobRecord, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    const root = await this.rootOf(job, signal);
    if (root) yield* readFolderLog(root, this.placed(job), offset, signal);
  }

  async openOutputs(job: JobRecord, signal?: AbortSignal): Promise<Outputs> {
    const root = await this.rootOf(job, signal);
    return root ? openFolderOutputs(root, this.placed(job), signal) : noOutputs();
  }

  async openTaskOutputs(sweep: JobRecord, tasks: number[], signal?: AbortSignal): Promise<Outputs> {
    return this.hasGoneHome(sweep) ? noOutputs() : openFolderTaskOutputs(this.root(sweep), sweep, tasks, signal);
  }

  /** Whether the job has made its folder, or been given one. */
  async hasFolder(job: Submission, signal?: AbortSignal): Promise<boolean> {
    return (await this.hasVolume(job, signal)) && this.lookForFolder(job, signal);
  }

  private async lookForFolder(job: Submission, signal: AbortSignal | undefined): Promise<boolean> {
    const root = this.root(job);
    const script = `${rootScript(root, undefined, {})}set -- "$root/jobs/${job.id}"*\n[ ! -e "$1" ] || mark found\n`;
    return Boolean(sectionNamed(await ask(await root.shell(), { script, signal }), 'found'));
  }

  /** The volumes that sortie made go whole, with the job's other objects. */
  async remove(jobs: JobRecord[], guard?: RemovalGuard): Promise<void> {
    if (this.cluster.autoWorkspace) return;
    // One porter for each identity that the jobs ran as. A job that never started may have an image that cannot.
    const groups = new Map<string, JobRecord[]>();
    for (const job of jobs.filter((job) => this.mayHaveFolder(job))) {
      const identity =
        job.status.startedAt || !this.cluster.workspaceImage ? shortHash(job.spec.pod?.uid, job.spec.pod?.gid) : '';
      groups.set(identity, [...(groups.get(identity) ?? []), job]);
    }
    if (!jobs.length) await removeFolders(this.root(), []);
    for (const group of groups.values()) {
      const model = group.find(({ status }) => status.startedAt) ?? (group[0] as JobRecord);
      // Without the claim of a workdir, which is never removed and may be gone by now.
      await removeFolders(
        this.root({ ...model, spec: { ...model.spec, workdir: undefined } }),
        group,
        guard && this.lettingGo(guard),
      );
    }
  }

  /** A job that is given up by force has no seal, and is forgotten even if no pod may remove its folder. */
  private lettingGo(guard: RemovalGuard): RemovalGuard {
    const onKept: RemovalGuard['onKept'] = (id, why, error) => {
      if (guard.seals.has(id) || !(error instanceof NoPorter)) return guard.onKept(id, why, error);
      this.surroundings.onNote(`${error.message}\nThe folder ${this.cluster.root}/jobs/${id} stays.`);
    };
    return { ...guard, onKept };
  }

  /** Unless it was sent there, a job's folder is made by its pod. The image that failed may be the porter's too. */
  private mayHaveFolder(job: JobRecord): boolean {
    const { reason, attempt } = job.status;
    return routeOf(this.cluster, job) === 'workspace' || attempt > 1 || (reason !== 'image' && reason !== 'rejected');
  }

  /** Gives `undefined` for a job that has written nothing, or has nothing left there. */
  private async rootOf(job: JobRecord, signal: AbortSignal | undefined): Promise<Root | undefined> {
    if (this.hasGoneHome(job)) return undefined;
    const { state, startedAt, attempt } = job.status;
    const pods = isFinal(state) ? [] : await this.namespace.podsOf(job.id, signal);
    const running = pods.findLast((pod) => this.isAtHand(pod));
    if (running) return this.rootThrough(job, this.namespace.shellIn(running));
    const hasStarted = Boolean(startedAt) || attempt > 1 || pods.some(exitOf);
    // Pods that ran and went while nobody looked leave no trace but on the volume.
    if (!hasStarted && !(this.cluster.autoWorkspace && isFinal(state))) return undefined;
    const mayLackVolume = !startedAt || this.podClaim;
    if (mayLackVolume && !this.mustHaveFolder(job) && !(await this.hasVolume(job, signal))) return undefined;
    if (!this.mustHaveFolder(job) && !(await this.lookForFolder(job, signal))) return undefined;
    const porter = this.porter(job, { volumes: workdirVolumes(job.spec) });
    const lingering = this.lingering.get(job.id);
    return this.rootThrough(job, lingering ? new Visit(this.namespace.shellIn(lingering.pod), porter) : porter);
  }

  /** Where it must, the lack of one is a loss. A pod may end before it makes one: in its entrypoint, or for its peer. */
  private mustHaveFolder({ spec, status: { state, reason, startedAt, logBytes } }: JobRecord): boolean {
    if (reason === 'setup' || this.podClaim) return false;
    if (state === 'succeeded' || logBytes) return true;
    return Boolean(startedAt) && rankCount(spec) === 1 && !spec.pod?.entrypoint && reason !== 'image';
  }

  private hasGoneHome({ released, spec }: JobRecord): boolean {
    return Boolean(this.cluster.autoWorkspace && released && !spec.pod?.keep);
  }

  private isAtHand(pod: Pod): boolean {
    return isRunning(pod) && (!this.podClaim || claimOfPod(pod) === this.podClaim);
  }

  private async readPodExit(job: JobRecord, pod: Pod, signal: AbortSignal): Promise<void> {
    if (this.loggedExit(job, pod) || job.id !== sweepIdOf(job.id)) return;
    const reply = await ask(this.namespace.shellIn(pod), { script: READ_POD_EXIT, signal });
    const exit = parsePodExit(sectionNamed(reply, 'exit')?.text ?? '');
    if (exit) this.lingering.set(job.id, { pod, exit });
  }

  private claimOf(job: Submission | undefined): string | undefined {
    if (!this.cluster.autoWorkspace) return this.cluster.workspace;
    return this.podClaim ?? (job && !hasVolumePerPod(this.cluster, job.spec) ? claimName(job.id) : undefined);
  }

  /** A claim that has never been bound holds nothing, and one that is being deleted can no longer be mounted. */
  private async hasVolume(job: Submission, signal?: AbortSignal): Promise<boolean> {
    if (!this.cluster.autoWorkspace) return true;
    const name = this.claimOf(job);
    const claim = name ? await getClaim(this.namespace, name, signal) : undefined;
    return Boolean(claim?.spec.volumeName && !claim.metadata.deletionTimestamp);
  }

  private porter(job: Submission | undefined, own: PodSettings): Porter {
    const { cluster, namespace, surroundings } = this;
    const image = cluster.workspaceImage ?? job?.spec.image;
    if (!image)
      throw usageError(
        `${cluster.name} has no image with which to reach its workspace.`,
        'Set image or workspace_image for it.',
      );
    const claim = this.claimOf(job);
    const jobQueue = job && !cluster.runai ? queueOf(cluster, job.spec) : undefined;
    const identity = job ? { ...job.spec.pod, nodeSelector: undefined } : cluster.workspaceAccess;
    const settings = { ...identity, ...own, volumes: { ...own.volumes, [cluster.workspacePath]: { claim } } };
    const ownVolume = job &&
      cluster.autoWorkspace && {
        job: { ...job, id: sweepIdOf(job.id) },
        require: async (signal?: AbortSignal): Promise<void> => {
          const found = claim && (await getClaim(namespace, claim, signal));
          if (found && !found.metadata.deletionTimestamp) return;
          throw new FolderMissing(`${cluster.name}: the volume claim ${claim} is gone.`, 'Someone has deleted it.');
        },
      };
    return new Porter(cluster, namespace, surroundings, { image, settings, ownVolume, jobQueue });
  }

  /** Each rank may have a root of its own, and a record has only the first. */
  private placed(job: JobRecord): JobRecord {
    if (!this.cluster.autoWorkspace || !job.placement) return job;
    return { ...job, placement: { ...job.placement, root: rootPathOf(this.cluster, job) } };
  }

  private rootThrough(job: Submission | undefined, shell: Shell): Root {
    const { name, server, namespace, autoWorkspace } = this.cluster;
    const root = rootPathOf(this.cluster, job);
    return {
      cluster: name,
      template: literalTemplate(root),
      identity: shortHash(server, namespace, this.claimOf(job), root),
      access: accessToRoot(this.cluster),
      isFleeting: autoWorkspace !== undefined,
      home: this.surroundings.home,
      lagSeconds: WORKSPACE_LAG_SECONDS,
      shell: async () => shell,
    };
  }
}
