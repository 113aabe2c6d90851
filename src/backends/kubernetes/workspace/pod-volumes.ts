import type { Run } from '../../../model/run.ts';
import { isFinal, type Status } from '../../../model/status.ts';
import type { Outputs } from '../../backend.ts';
import { noOutputs } from '../../outputs/listing.ts';
import type { Scope } from '../namespace.ts';
import { isRunning, type Pod } from '../objects.ts';
import type { Tracking } from '../pod-tracker.ts';
import { mergeOutputs } from '../ranks/outputs.ts';
import type { Store } from '../store.ts';
import { claimOfPod, claimsOfRank } from './claims.ts';
import { WorkspaceStore } from './store.ts';

/** The store of one rank whose every pod had a volume of its own. Its log is theirs, one after the other. */
export class PodVolumesStore implements Store {
  readonly keepsFiles = true;

  constructor(private readonly scope: Scope) {}

  async settle(rank: Run, status: Status, pods: Pod[]): Promise<Status> {
    const last = (await this.claims(rank)).at(-1);
    return last ? { ...(await this.storeOf(last).settle(rank, status, pods)), logBytes: undefined } : status;
  }

  async *followLog(
    rank: Run,
    from: number,
    tracker: Tracking,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer | undefined, void> {
    const runningClaim = (): string | undefined => tracker.pods?.filter(isRunning).map(claimOfPod).at(-1);
    for (let offset = from; ; await tracker.pause(1000)) {
      yield undefined;
      const claim = runningClaim();
      if (!claim) continue;
      const claims = await this.claims(rank, signal);
      const read = { bytes: 0 };
      yield* this.readWhole(rank, claims.slice(0, claims.indexOf(claim)), offset, read, signal);
      offset = Math.max(offset, read.bytes);
      for await (const chunk of this.storeOf(claim).followLog(rank, offset - read.bytes, tracker, signal)) {
        offset += chunk?.length ?? 0;
        yield chunk;
        if (!chunk && runningClaim() !== claim) break;
      }
    }
  }

  loggedExit(): undefined {
    return undefined;
  }

  async *readLog(rank: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    const claims = await this.claims(rank, signal);
    const read = { bytes: 0 };
    yield* this.readWhole(rank, claims.slice(0, -1), offset, read, signal);
    for (const last of claims.slice(-1))
      yield* this.storeOf(last).readLog(rank, Math.max(0, offset - read.bytes), signal);
  }

  /** The last pod's files have their own names, and an earlier one's give way to them. */
  async openOutputs(rank: Run, signal?: AbortSignal): Promise<Outputs> {
    const claims = await this.claims(rank, signal);
    const { state, reason, instance } = rank.status;
    const mayHaveRun = instance || state === 'succeeded' || state === 'lost' || reason === 'preempted';
    if (!claims.length && mayHaveRun && isFinal(state) && !rank.released)
      return noOutputs('Its volume is gone, with any files that it wrote.');
    const parts = await Promise.all(claims.map((claim) => this.storeOf(claim).openOutputs(rank, signal)));
    return mergeOutputs(parts.map((outputs, index) => ({ outputs, name: `attempt-${index + 1}` })).reverse());
  }

  async remove(): Promise<void> {}

  /** The logs of pods that have ended, from `offset` on. `read` counts all of their bytes. */
  private async *readWhole(
    rank: Run,
    claims: string[],
    offset: number,
    read: { bytes: number },
    signal: AbortSignal | undefined,
  ): AsyncGenerator<Buffer, void> {
    const ended: Run = { ...rank, status: { ...rank.status, state: 'lost' } };
    for (const claim of claims) {
      for await (const chunk of this.storeOf(claim).readLog(ended, 0, signal)) {
        if (read.bytes + chunk.length > offset) yield chunk.subarray(Math.max(0, offset - read.bytes));
        read.bytes += chunk.length;
      }
    }
  }

  private async claims(rank: Run, signal?: AbortSignal): Promise<string[]> {
    const claims = await claimsOfRank(this.scope.namespace, rank.id, signal);
    return claims.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name));
  }

  private storeOf(claim: string): WorkspaceStore {
    return new WorkspaceStore(this.scope, claim);
  }
}
