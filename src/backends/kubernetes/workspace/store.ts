import type { KubernetesCluster } from '../../../job/cluster.ts';
import { isKind, usageError } from '../../../job/errors.ts';
import { shortHash } from '../../../job/id.ts';
import type { JobRecord, Submission } from '../../../job/record.ts';
import { literalTemplate } from '../../../job/shell-words.ts';
import { isFinal, type Status } from '../../../job/status.ts';
import { backoff } from '../../../system/time.ts';
import { hasStatus } from '../../../transport/kube/api.ts';
import { ask, type Shell, sectionNamed } from '../../../transport/shell.ts';
import type { Outputs, Surroundings } from '../../backend.ts';
import { openFolderOutputs, removeFolders } from '../../folder/files.ts';
import { parseReports, reportScript } from '../../folder/reports.ts';
import { type Root, rootScript } from '../../folder/root.ts';
import { verdict } from '../../folder/verdict.ts';
import { readFolderLog, watchFolder } from '../../folder/watch.ts';
import { noOutputs } from '../../outputs/listing.ts';
import { routeOf } from '../bundle.ts';
import { exitOf } from '../exit-record.ts';
import type { Namespace } from '../namespace.ts';
import { isRunning, type Pod } from '../objects.ts';
import type { Tracking } from '../pod-tracker.ts';
import { isHearsay } from '../ranks/recorded-ends.ts';
import type { Store } from '../store.ts';
import { attended } from './attended.ts';
import { parseFileTime } from './file-time.ts';
import { Porter } from './porter.ts';
import { workdirVolumes } from './workdir.ts';

/** A volume that several nodes share is NFS or its like. */
export const WORKSPACE_LAG_SECONDS = 30;

/** With a workspace, a job has a folder like one on Slurm. Its own pod, or else a porter, gives a shell there. */
export class WorkspaceStore implements Store {
  readonly keepsFiles = true;
  private readonly cluster: KubernetesCluster;
  private readonly namespace: Namespace;
  private readonly surroundings: Surroundings;

  constructor(cluster: KubernetesCluster, namespace: Namespace, surroundings: Surroundings) {
    this.cluster = cluster;
    this.namespace = namespace;
    this.surroundings = surroundings;
  }

  /** The root, through a porter that runs as this job does, so that it can read what the job wrote. */
  root(job?: Submission, volumes = job && workdirVolumes(job.spec)): Root {
    const { cluster, namespace, surroundings } = this;
    const image = cluster.workspaceImage ?? job?.spec.image;
    if (!image)
      throw usageError(
        `${cluster.name} has no image with which to reach its workspace.`,
        'Set image or workspace_image for it.',
      );
    const settings = job ? { ...job.spec.pod, volumes } : cluster.workspaceAccess;
    return this.rootThrough(new Porter(cluster, namespace, surroundings.home, image, settings, surroundings.onNote));
  }

  rootWithClaims(job: Submission): Root {
    return this.root(
      job,
      Object.fromEntries(Object.entries(job.spec.pod?.volumes ?? {}).filter(([, { claim }]) => claim)),
    );
  }

  /** The job's folder still knows how it ended when its Job or pod has been deleted. */
  async settle(job: JobRecord, status: Status, pods: Pod[]): Promise<Status> {
    const exit = pods.slice(-1).map(exitOf)[0];
    if (exit || pods.some(isRunning) || !isHearsay(status, 0, 1)) return { ...status, logBytes: exit?.logBytes };
    const root = this.root(job);
    // The exit record can come seconds after the command's end, and only that end tells which rank was first.
    const askEnd = `mark ended\nstat -c '%Y %y' "$root"/jobs/${job.id}/ended 2>/dev/null || :\n`;
    const script = rootScript(root, job, {}) + askEnd + reportScript(root, [job]);
    const reply = await ask(await root.shell(), { script });
    const report = parseReports(reply).get(job.id);
    const commandEnd = parseFileTime(sectionNamed(reply, 'ended')?.text ?? '');
    const end = report?.exit && { endedAt: new Date(commandEnd || report.exit.at * 1000).toISOString() };
    if (!report?.exit || report.exit.cause === 'signal') {
      return {
        ...status,
        ...end,
        startedAt: status.startedAt ?? (report?.started && new Date(report.started.at * 1000).toISOString()),
      };
    }
    return {
      ...verdict({ job, report, view: { kind: 'gone' }, mayRequeue: false, lagSeconds: 0, now: Date.now() }),
      ...end,
    };
  }

  async *followLog(
    job: JobRecord,
    from: number,
    tracker: Tracking,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer | undefined, void> {
    for (let offset = from, failures = 0; ; ) {
      yield undefined;
      const pod = tracker.pods?.findLast(isRunning);
      if (!pod) {
        await tracker.pause(1000);
        continue;
      }
      const root = this.rootThrough(attended(this.namespace.shellIn(pod)));
      try {
        for await (const event of watchFolder(root, job, offset, signal)) {
          failures = 0;
          if ('log' in event) offset += event.log.length;
          yield 'log' in event ? event.log : undefined;
        }
      } catch (error) {
        // The usual cause is that the pod has ended, which its watch is about to say.
        if (!isKind(error, 'unreachable', 'cluster') || hasStatus(error, 403) || ++failures > 5) throw error;
        await tracker.pause(backoff(failures, 250, 3000));
      }
    }
  }

  loggedExit(): undefined {
    return undefined;
  }

  async *readLog(job: JobRecord, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    const root = await this.rootOf(job, signal);
    if (root) yield* readFolderLog(root, job, offset, signal);
  }

  async openOutputs(job: JobRecord, signal?: AbortSignal): Promise<Outputs> {
    const root = await this.rootOf(job, signal);
    return root && job.status.reason !== 'setup' ? openFolderOutputs(root, job, signal) : noOutputs();
  }

  async remove(jobs: JobRecord[]): Promise<void> {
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
      await removeFolders(this.root({ ...model, spec: { ...model.spec, workdir: undefined } }), group);
    }
  }

  /** Unless it was sent there, a job's folder is made by its pod. The image that failed may be the porter's too. */
  private mayHaveFolder(job: JobRecord): boolean {
    const { reason, attempt } = job.status;
    return routeOf(this.cluster, job) === 'workspace' || attempt > 1 || (reason !== 'image' && reason !== 'rejected');
  }

  /** Gives `undefined` for a job that has written nothing. */
  private async rootOf(job: JobRecord, signal: AbortSignal | undefined): Promise<Root | undefined> {
    const { state, startedAt, attempt } = job.status;
    const pods = isFinal(state) ? [] : await this.namespace.podsOf(job.id, signal);
    const running = pods.findLast(isRunning);
    if (running) return this.rootThrough(this.namespace.shellIn(running));
    return startedAt || attempt > 1 || pods.some(exitOf) ? this.root(job) : undefined;
  }

  private rootThrough(shell: Shell): Root {
    const { name, root, server, namespace, workspace } = this.cluster;
    return {
      cluster: name,
      template: literalTemplate(root),
      identity: shortHash(server, namespace, workspace, root),
      home: this.surroundings.home,
      lagSeconds: WORKSPACE_LAG_SECONDS,
      shell: async () => shell,
    };
  }
}
