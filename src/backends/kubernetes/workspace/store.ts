import { isKind } from '../../../errors.ts';
import { shortHash, splitId } from '../../../model/id.ts';
import { nodeCount } from '../../../model/ranks.ts';
import type { Run } from '../../../model/run.ts';
import { isFinal, type Status } from '../../../model/status.ts';
import { isoTime } from '../../../model/task-times.ts';
import { backoff } from '../../../system/time.ts';
import { groupBy } from '../../../text/groups.ts';
import { hasStatus } from '../../../transport/kube/api.ts';
import { ask, sectionNamed } from '../../../transport/shell.ts';
import type { Outputs, RemovalGuard } from '../../backend.ts';
import { openFolderOutputs, openFolderTaskOutputs, removeFolders } from '../../folder/files.ts';
import { parseReports, reportScript } from '../../folder/reports.ts';
import { type Root, rootScript } from '../../folder/root.ts';
import { verdict } from '../../folder/verdict.ts';
import { readFolderLog, watchFolder } from '../../folder/watch.ts';
import { noOutputs } from '../../outputs/listing.ts';
import { routeOf } from '../bundle.ts';
import { exitOf, type PodExit, parsePodExit } from '../exit-record.ts';
import type { Scope } from '../namespace.ts';
import { isRunning, type Pod, SCRATCH_WORD } from '../objects.ts';
import type { Tracking } from '../pod-tracker.ts';
import { isHearsay } from '../ranks/recorded-ends.ts';
import type { Store } from '../store.ts';
import { WorkspaceAccess } from './access.ts';
import { attended } from './attended.ts';
import { claimOfPod } from './claims.ts';
import { parseFileTime } from './file-time.ts';
import { NoHelperPod } from './helper-pod.ts';
import { visit } from './visit.ts';
import { workdirVolumes } from './workdir.ts';

/** `pod.sh` adds to the runner's exit record, and needs a moment for that. */
const READ_POD_EXIT = `cd ${SCRATCH_WORD} && [ -d visits ] || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e exit ] || sleep 0.03; done
: >wanted; mark exit; cat exit 2>/dev/null || :`;

/** With a workspace, a job has a folder like one on Slurm. Its own pod, or else a helper pod, gives a shell there. */
export class WorkspaceStore implements Store {
  readonly keepsFiles = true;
  readonly access: WorkspaceAccess;
  private readonly scope: Scope;
  /** By job: the pod that a follower found lingering after its command. */
  private readonly lingering = new Map<string, { pod: Pod; exit: PodExit }>();

  /** `podClaim` makes it the store of one pod that has a volume of its own. */
  constructor(scope: Scope, podClaim?: string) {
    this.scope = scope;
    this.access = new WorkspaceAccess(scope, podClaim);
  }

  /** The job's folder still knows how it ended when its Job or pod has been deleted. */
  async settle(job: Run, status: Status, pods: Pod[]): Promise<Status> {
    const exit = pods.slice(-1).map((pod) => exitOf(pod) ?? this.loggedExit(job, pod))[0];
    if (exit) return { ...status, logBytes: exit.logBytes };
    if (pods.some(isRunning)) return { ...status, logBytes: undefined };
    if (!isHearsay(status, 0, 1) && (status.startedAt || !this.scope.cluster.autoWorkspace)) return status;
    if (!(await this.access.hasVolume(job))) return status;
    const root = this.access.root(job);
    // The exit record can come seconds after the command's end, and only that end tells which rank was first.
    const askEnd = `mark ended\nstat -c '%Y %y' "$root"/jobs/${job.id}/ended 2>/dev/null || :\n`;
    const placed = this.access.placed(job);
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
        startedAt: status.startedAt ?? isoTime(report?.started?.at),
      };
    }
    const evidence = { job, report: { ...report, rootMissing: false }, mayRequeue: false, lagSeconds: 0 };
    return { ...verdict({ ...evidence, view: { kind: 'gone' }, now: Date.now() }), ...end };
  }

  async tasksWithFolders(sweep: Run): Promise<Set<number>> {
    if (!(await this.access.hasVolume(sweep))) return new Set();
    const root = this.access.root(sweep);
    const list = `for folder in "$root/jobs/${sweep.id}".[0-9]*; do [ ! -d "$folder" ] || mark "\${folder##*.}"; done\n`;
    const reply = await ask(await root.shell(), { script: rootScript(root, sweep, {}) + list });
    return new Set(reply.map(({ name }) => Number(name)));
  }

  async *followLog(
    job: Run,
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
      const root = this.access.rootThrough(job, attended(this.scope.namespace.shellIn(pod)));
      try {
        for await (const event of watchFolder(root, this.access.placed(job), offset, signal)) {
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

  loggedExit(job: Run, pod: Pod): PodExit | undefined {
    const known = this.lingering.get(job.id);
    return known?.pod.metadata.uid === pod.metadata.uid ? known.exit : undefined;
  }

  async *readLog(job: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    const root = await this.rootOf(job, signal);
    if (root) yield* readFolderLog(root, this.access.placed(job), offset, signal);
  }

  async openOutputs(job: Run, signal?: AbortSignal): Promise<Outputs> {
    const root = await this.rootOf(job, signal);
    return root
      ? this.ofWholeVolume(job, root, await openFolderOutputs(root, this.access.placed(job), signal))
      : noOutputs();
  }

  async openTaskOutputs(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<Outputs> {
    if (this.isVolumeReleased(sweep)) return noOutputs();
    const root = this.access.root(sweep);
    return this.ofWholeVolume(sweep, root, await openFolderTaskOutputs(root, sweep, tasks, signal));
  }

  /** The volumes that sortie made go whole, with the job's other objects. */
  async remove(jobs: Run[], guard?: RemovalGuard): Promise<void> {
    if (this.scope.cluster.autoWorkspace) return;
    // One helper pod for each identity that the jobs ran as. A job that never started may have an image that cannot.
    const identityOf = ({ status, spec: { pod } }: Run): string =>
      status.startedAt || !this.scope.cluster.workspaceImage ? shortHash(pod?.uid, pod?.gid) : '';
    const withFolders = jobs.filter((job) => this.mayHaveFolder(job));
    if (!jobs.length) await removeFolders(this.access.root(), []);
    for (const group of groupBy(withFolders, identityOf).values()) {
      const model = group.find(({ status }) => status.startedAt) ?? group[0];
      // Without the claim of a workdir, which is never removed and may be gone by now.
      await removeFolders(
        this.access.root({ ...model, spec: { ...model.spec, workdir: undefined } }),
        group,
        guard && this.lettingGo(guard),
      );
    }
  }

  /** A job that is given up by force has no seal, and is forgotten even if no pod may remove its folder. */
  private lettingGo(guard: RemovalGuard): RemovalGuard {
    const onKept: RemovalGuard['onKept'] = (id, why, error) => {
      if (guard.seals.has(id) || !(error instanceof NoHelperPod)) return guard.onKept(id, why, error);
      this.scope.surroundings.onNote(`${error.message}\nThe folder ${this.scope.cluster.root}/jobs/${id} stays.`);
    };
    return { ...guard, onKept };
  }

  /** Unless it was sent there, a job's folder is made by its pod. The image that failed may be the helper pod's too. */
  private mayHaveFolder(job: Run): boolean {
    const { reason, attempt } = job.status;
    return (
      routeOf(this.scope.cluster, job) === 'workspace' || attempt > 1 || (reason !== 'image' && reason !== 'rejected')
    );
  }

  /** Gives `undefined` for a job that has written nothing, or has nothing left there. */
  private async rootOf(job: Run, signal: AbortSignal | undefined): Promise<Root | undefined> {
    if (this.isVolumeReleased(job)) return undefined;
    const { state, reason, startedAt, attempt } = job.status;
    const pods = isFinal(state) ? [] : await this.scope.namespace.podsOf(job.id, signal);
    const running = pods.findLast((pod) => this.isAtHand(pod));
    const helperPod = this.access.helperPod(job, { volumes: workdirVolumes(job.spec) });
    if (running) return this.access.rootThrough(job, visit(this.scope.namespace.shellIn(running), helperPod, false));
    const hasStarted = Boolean(startedAt) || attempt > 1 || pods.some(exitOf);
    // Pods that ran and went while nobody looked leave no trace but on the volume.
    const couldNotStart =
      !this.scope.cluster.autoWorkspace && ['image', 'rejected', 'setup', 'dependency'].includes(reason ?? '');
    if (!hasStarted && (!isFinal(state) || couldNotStart)) return undefined;
    const mayLackVolume = !startedAt || this.access.podClaim;
    if (mayLackVolume && !this.mustHaveFolder(job) && !(await this.access.hasVolume(job, signal))) return undefined;
    if (!this.mustHaveFolder(job) && !(await this.access.hasFolder(job, signal))) return undefined;
    const lingering = this.lingering.get(job.id);
    return this.access.rootThrough(
      job,
      lingering ? visit(this.scope.namespace.shellIn(lingering.pod), helperPod, true) : helperPod,
    );
  }

  /** Where it must, the lack of one is a loss. A pod may end before it makes one: in its entrypoint, or for its peer. */
  private mustHaveFolder({ spec, status: { state, reason, startedAt, logBytes } }: Run): boolean {
    if (reason === 'setup' || this.access.podClaim) return false;
    if (state === 'succeeded' || logBytes) return true;
    return Boolean(startedAt) && nodeCount(spec) === 1 && !spec.pod?.entrypoint && reason !== 'image';
  }

  private async ofWholeVolume(job: Run, root: Root, outputs: Outputs): Promise<Outputs> {
    const { autoWorkspace, workspacePath } = this.scope.cluster;
    // Ranks that share a volume would each find the same files.
    const isFirstOnVolume = this.access.podClaim || !splitId(job.id).indices.some(Boolean);
    if (!autoWorkspace || !isFirstOnVolume) return outputs;
    return (await import('./strays.ts')).withStrays(outputs, await root.shell(), workspacePath, splitId(job.id).whole);
  }

  private isVolumeReleased({ released, spec }: Run): boolean {
    return Boolean(this.scope.cluster.autoWorkspace && released && !spec.pod?.keep);
  }

  private isAtHand(pod: Pod): boolean {
    return isRunning(pod) && (!this.access.podClaim || claimOfPod(pod) === this.access.podClaim);
  }

  private async readPodExit(job: Run, pod: Pod, signal: AbortSignal): Promise<void> {
    if (this.loggedExit(job, pod) || splitId(job.id).indices.length) return;
    const reply = await ask(this.scope.namespace.shellIn(pod), { script: READ_POD_EXIT, signal });
    const exit = parsePodExit(sectionNamed(reply, 'exit')?.text ?? '');
    if (exit) this.lingering.set(job.id, { pod, exit });
  }
}
