import { askedPerNode, nodeCount } from '../../../model/ranks.ts';
import type { Run } from '../../../model/run.ts';
import { isFinal, type Status } from '../../../model/status.ts';
import { isSweep, taskRuns, tasksWhere } from '../../../model/tasks.ts';
import { tryLock } from '../../../system/lock.ts';
import { sleep } from '../../../system/time.ts';
import { FolderMissing, type Outputs, type RemovalGuard } from '../../backend.ts';
import { noOutputs } from '../../outputs/listing.ts';
import { exitOf, type PodExit } from '../exit-record.ts';
import { Mirror } from '../in-pod/mirror.ts';
import type { Pod } from '../objects.ts';
import type { Tracking } from '../pod-tracker.ts';
import type { Store } from '../store.ts';
import { endingOfExit } from '../verdict.ts';
import { MergedLog } from './merged-log.ts';
import { mergeOutputs } from './outputs.ts';
import { partOf, podsOfRank, rankOf, ranksOf } from './parts.ts';
import { endOfRanks, isHearsay } from './recorded-ends.ts';

const TICK_MS = 200;

/** Makes a store of single pods serve jobs on several nodes too. Other jobs pass straight through. */
export class RankedStore implements Store {
  readonly keepsFiles: boolean;
  private readonly base: Store;
  private readonly home: string;
  private readonly ofRanks: Store;
  private readonly shareFolder: boolean;

  /** `shareFolder` says that all ranks work in rank 0's folder. `ofRanks` serves them, if `base` does not. */
  constructor(base: Store, home: string, { shareFolder = false, ofRanks = base } = {}) {
    this.base = base;
    this.home = home;
    this.ofRanks = ofRanks;
    this.shareFolder = shareFolder;
    this.keepsFiles = base.keepsFiles;
  }

  async tasksWithFolders(sweep: Run): Promise<Set<number>> {
    return (await this.base.tasksWithFolders?.(sweep)) ?? new Set();
  }

  async settle(job: Run, status: Status, pods: Pod[]): Promise<Status> {
    if (isSingle(job)) return this.base.settle(job, status, pods);
    const ranks = ranksOf(job);
    const hearsay = isHearsay(status, pods.filter(exitOf).length, ranks.length);
    if (this.keepsFiles && !hearsay) return status;
    const asked: Status = hearsay ? { ...status, state: 'lost', reason: undefined, endedAt: undefined } : status;
    const settleRank = async (rank: number): Promise<Status> => {
      const own = podsOfRank(pods, rank);
      const end = await this.ofRanks.settle(partOf(job, rank), asked, own);
      const exit = own.slice(-1).map(exitOf)[0];
      return exit ? { ...end, detail: undefined, ...endingOfExit(exit), endedAt: exit.endedAt } : end;
    };
    const ends = await Promise.all(ranks.map(settleRank));
    return hearsay ? endOfRanks(job, status, ends) : status;
  }

  async *followLog(
    job: Run,
    from: number,
    tracker: Tracking,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer | undefined, void> {
    if (isSingle(job)) return yield* this.base.followLog(job, from, tracker, signal);
    tracker.inBackground(async () => {
      while (!(await this.withMergedLog(job, (log) => this.mergeLive(job, log, tracker, signal))))
        await tracker.pause(TICK_MS);
    });
    for (let offset = from; ; await tracker.pause(TICK_MS)) {
      for await (const chunk of this.mirror(job).readSaved(offset)) {
        offset += chunk.length;
        yield chunk;
      }
      yield undefined;
    }
  }

  loggedExit(job: Run, pod: Pod): PodExit | undefined {
    return this.base.loggedExit(isSingle(job) ? job : partOf(job, rankOf(pod)), pod);
  }

  async *readLog(job: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    if (isSingle(job)) return yield* this.base.readLog(job, offset, signal);
    while (!this.mirror(job).cursor().isWhole) {
      // If a follower is merging, a finished job's reader waits for it to stop.
      if ((await this.withMergedLog(job, (log) => this.mergeNow(job, log, signal))) || !isFinal(job.status.state))
        break;
      await sleep(TICK_MS, signal);
    }
    yield* this.mirror(job).readSaved(offset);
  }

  async openOutputs(job: Run, signal?: AbortSignal): Promise<Outputs> {
    if (isSingle(job)) return this.base.openOutputs(job, signal);
    if (this.shareFolder) return this.base.openOutputs(partOf(job, 0), signal);
    const open = async (rank: number) => ({
      name: `rank-${rank}`,
      // The other ranks' files may still be there.
      outputs: await this.ofRanks.openOutputs(partOf(job, rank), signal).catch((error) => {
        if (error instanceof FolderMissing) return noOutputs(error.message);
        throw error;
      }),
    });
    return mergeOutputs(await Promise.all(ranksOf(job).map(open)));
  }

  async remove(jobs: Run[], guard?: RemovalGuard): Promise<void> {
    const spread = jobs.filter((job) => !isSingle(job));
    const parts = this.keepsFiles ? [] : spread.flatMap((job) => ranksOf(job).map((rank) => partOf(job, rank)));
    const tasks = this.keepsFiles
      ? []
      : jobs.filter(isSweep).flatMap((job) => tasksWhere(job, ({ startedAt }) => startedAt).map(taskRuns(job)));
    await this.base.remove([...jobs, ...parts, ...tasks], guard);
    for (const job of spread) this.mirror(job).remove();
  }

  private async mergeLive(job: Run, log: MergedLog, tracker: Tracking, signal: AbortSignal): Promise<void> {
    const followRank = async (rank: number): Promise<void> => {
      for await (const chunk of this.ofRanks.followLog(
        partOf(job, rank),
        log.offsetOf(rank),
        trackingOf(tracker, rank),
        signal,
      )) {
        if (!chunk) continue;
        log.add(rank, chunk);
        tracker.wake();
      }
    };
    // One rank's failure reaches the follower at once, and the file stays open until all have stopped.
    const followers = ranksOf(job).map(followRank);
    for (const follower of followers) tracker.inBackground(() => follower);
    await Promise.allSettled(followers);
  }

  private async mergeNow(job: Run, log: MergedLog, signal: AbortSignal | undefined): Promise<void> {
    if (this.mirror(job).cursor().isWhole) return;
    const isOver = isFinal(job.status.state);
    const notes: string[] = [];
    for (const rank of ranksOf(job)) {
      const part = partOf(job, rank);
      try {
        for await (const chunk of this.ofRanks.readLog(part, log.offsetOf(rank), signal)) log.add(rank, chunk);
      } catch (error) {
        // A rank that never started has no folder.
        if (!(error instanceof FolderMissing) || rank === 0) throw error;
      }
      if (isOver) log.add(rank);
      if (!this.keepsFiles && job.status.startedAt && !log.offsetOf(rank) && !part.status.instance) {
        notes.push(
          `rank ${rank} never started, or its pod went before its log was read. A workspace keeps the whole log.`,
        );
      }
    }
    if (isOver) log.finish(notes);
  }

  /** Gives whether it had the turn. */
  private async withMergedLog(job: Run, work: (log: MergedLog) => Promise<void>): Promise<boolean> {
    const mirror = this.mirror(job);
    const lock = tryLock(mirror.lockFile);
    if (!lock) return false;
    let log: MergedLog | undefined;
    try {
      log = new MergedLog(mirror, nodeCount(job.spec), askedPerNode(job.spec));
      await work(log);
      return true;
    } finally {
      log?.close();
      lock.release();
    }
  }

  private mirror({ id }: Run): Mirror {
    return new Mirror(this.home, id);
  }
}

function isSingle({ spec }: Run): boolean {
  return nodeCount(spec) === 1;
}

function trackingOf(tracker: Tracking, rank: number): Tracking {
  return {
    get pods() {
      return tracker.pods && podsOfRank(tracker.pods, rank);
    },
    inBackground: (work) => tracker.inBackground(work),
    pause: (milliseconds) => tracker.pause(milliseconds),
    wake: () => tracker.wake(),
  };
}
