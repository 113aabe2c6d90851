import { mostAttempts } from '../../../model/attempts.ts';
import type { Run } from '../../../model/run.ts';
import { isFinal, type Status } from '../../../model/status.ts';
import { tryLock } from '../../../system/lock.ts';
import { backoff, sleep } from '../../../system/time.ts';
import { formatDuration } from '../../../text/format.ts';
import { quote } from '../../../text/shell-words.ts';
import type { Outputs } from '../../backend.ts';
import { noOutputs } from '../../outputs/listing.ts';
import { rootPathOf } from '../bundle.ts';
import { exitOf, type PodExit } from '../exit-record.ts';
import { isRunning, type Pod, SCRATCH_WORD, startOf } from '../objects.ts';
import type { PodAccess } from '../pod-access.ts';
import type { Tracking } from '../pod-tracker.ts';
import type { Store } from '../store.ts';
import type { KubeCluster } from '../traits.ts';
import { endingOfExit } from '../verdict.ts';
import { type CopyRequest, copyPodLogs, hasMoreToCopy } from './copy-log.ts';
import { inlineOutputs } from './inline-outputs.ts';
import { Mirror } from './mirror.ts';

const TICK_MS = 200;
/** While a script runs in a pod that holds outputs, this keeps the hold from running out. */
const KEEP_WANTING = `(while : >${SCRATCH_WORD}/wanted && sleep 1 && kill -0 $$; do :; done) </dev/null >/dev/null 2>&1 3>&- &\n`;

/** With no workspace, the log comes from the API, and the outputs from the log's end or from the pod while it lives. */
export class InPodStore implements Store {
  readonly keepsFiles = false;

  constructor(
    private readonly cluster: KubeCluster,
    private readonly access: PodAccess,
    private readonly home: string,
  ) {}

  /** A finished pod can be swept away at any time. If it has been, a follower may still have copied its exit record. */
  async settle(job: Run, status: Status, pods: Pod[]): Promise<Status> {
    await this.copyUnlessBusy(job, { pods, follow: false });
    const { last, current } = this.mirror(job).cursor();
    if (status.state !== 'lost' || !last || current) return status;
    const { endedAt } = last.exit;
    const ending = endingOfExit(last.exit);
    if (!ending) return { ...status, endedAt: status.endedAt ?? endedAt };
    // A failure may have been retried since.
    if (ending.state === 'failed' && mostAttempts(job.spec)) return status;
    return { ...status, detail: undefined, ...ending, instance: last.uid, endedAt };
  }

  async *followLog(
    job: Run,
    from: number,
    tracker: Tracking,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer | undefined, void> {
    const mirror = this.mirror(job);
    // Apart from the reader, so that a slow terminal does not fall behind the node's log rotation.
    tracker.inBackground(async () => {
      for (let briefStreams = 0; ; ) {
        const began = Date.now();
        const copied =
          tracker.pods &&
          (await this.copyUnlessBusy(job, {
            pods: tracker.pods,
            follow: true,
            signal,
            onGrowth: () => tracker.wake(),
          }));
        briefStreams = copied === 'copied' && Date.now() - began < 2000 ? briefStreams + 1 : 0;
        await tracker.pause(briefStreams ? backoff(briefStreams, TICK_MS, 3000) : TICK_MS);
      }
    });
    for (let offset = from; ; ) {
      const before = offset;
      for await (const chunk of mirror.readLog(offset)) {
        offset += chunk.length;
        yield chunk;
      }
      yield undefined;
      await tracker.pause(offset > before ? 0 : TICK_MS);
    }
  }

  loggedExit(job: Run, pod: Pod): PodExit | undefined {
    const { last } = this.mirror(job).cursor();
    return last?.uid === pod.metadata.uid ? last.exit : undefined;
  }

  async *readLog(job: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    await this.catchUp(job, signal);
    yield* this.mirror(job).readLog(offset);
  }

  async openOutputs(job: Run, signal?: AbortSignal): Promise<Outputs> {
    await this.catchUp(job, signal);
    const mirror = this.mirror(job);
    const { last } = mirror.cursor();
    const logged = last && last.uid === job.status.instance ? last.exit : undefined;
    const bundle = logged?.outputs === 'inline' ? mirror.outputs() : undefined;
    const inline = bundle && inlineOutputs(bundle, job.spec);
    // A released job's pod may still seem to run, but it is on its way out, and all that it held is downloaded.
    // So is that of a task that has been fetched.
    const isLetGo = job.released || (job.task !== undefined && job.collected);
    if (inline || logged?.outputs === 'none' || isLetGo) return inline ?? noOutputs();

    // A later pod of a job that is over has not made these outputs.
    const { state, reason, instance, startedAt } = job.status;
    const isOurs = (each: Pod): boolean =>
      isFinal(state) && instance ? each.metadata.uid === instance : Boolean(startOf(each));
    const pod = (await this.access.podsOf(job.id, signal)).findLast(isOurs);
    if (pod && isRunning(pod)) {
      const { openShellOutputs } = await import('../../outputs/over-shell.ts');
      const locate = `${KEEP_WANTING}dir=${quote(`${rootPathOf(this.cluster)}/jobs/${job.id}`)}\n`;
      return (await openShellOutputs(this.access.shellIn(pod), locate, job, signal)) ?? noOutputs();
    }
    const { outputs } = logged ?? (pod && exitOf(pod)) ?? {};
    const mayHaveRun = startedAt || state === 'succeeded' || state === 'lost' || reason === 'preempted';
    const hadNone = outputs === 'none' || !mayHaveRun || job.collected || !isFinal(state);
    return noOutputs(hadNone ? undefined : `${this.whyLost(outputs)} A workspace would have kept them.`);
  }

  async remove(jobs: Run[]): Promise<void> {
    for (const job of jobs) this.mirror(job).remove();
  }

  private whyLost(outputs: string | undefined): string {
    if (outputs === 'held')
      return `Its outputs are lost: the pod held them for ${formatDuration(this.cluster.holdSeconds)} at most, and has ended.`;
    if (outputs === 'inline')
      return "Its outputs are lost: they were in the pod's log, which the node no longer has whole.";
    return outputs
      ? 'Its outputs are lost: the pod could not hold them.'
      : 'Its pod has gone, with any outputs and what was not yet read of its log.';
  }

  /** Brings the mirror up to date. If another process is at it, a finished job's reader waits for that one. */
  private async catchUp(job: Run, signal: AbortSignal | undefined): Promise<void> {
    const { state, instance } = job.status;
    const isWhole = (): boolean =>
      isFinal(state) &&
      this.mirror(job)
        .cursor()
        .finished.includes(instance ?? '');
    while (!isWhole() && !job.released) {
      const pods = await this.access.podsOf(job.id, signal);
      if ((await this.copyUnlessBusy(job, { pods, follow: false, signal })) !== 'busy' || !isFinal(state)) return;
      await sleep(TICK_MS, signal);
    }
  }

  private async copyUnlessBusy(
    job: Run,
    request: Omit<CopyRequest, 'access' | 'mirror' | 'id'>,
  ): Promise<'copied' | 'busy' | 'nothing'> {
    const mirror = this.mirror(job);
    if (!hasMoreToCopy(mirror.cursor(), request.pods)) return 'nothing';
    const lock = tryLock(mirror.lockFile);
    if (!lock) return 'busy';
    try {
      await copyPodLogs({ ...request, access: this.access, mirror, id: job.id });
      return 'copied';
    } finally {
      lock.release();
    }
  }

  private mirror({ id }: Run): Mirror {
    return new Mirror(this.home, id);
  }
}
