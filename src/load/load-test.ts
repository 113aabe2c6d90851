import { setMaxListeners } from 'node:events';
import type { LoadDriver, Spectator } from '../backends/load/driver.ts';
import type { Context } from '../engine/context.ts';
import { retrying } from '../engine/follow.ts';
import { isKind, SortieError } from '../errors.ts';
import { sleep } from '../system/time.ts';
import { countOf, formatDuration } from '../text/format.ts';
import { quote } from '../text/shell-words.ts';
import { arrive } from './arrivals.ts';
import { removeWorkloads } from './clean.ts';
import { Journal } from './folder.ts';
import type { LoadEvent, LoadRun } from './format.ts';
import { goalOf, type LoadRequest } from './request.ts';
import { Sender } from './sender.ts';
import type { Tally } from './tally.ts';

const TICK_MS = 250;
/** `submitted.json` is written whole, so a longer one is written less often. */
const WRITE_MS_PER_WORKLOAD = 0.2;

export interface LoadProgress {
  count: number;
  accepted: number;
  failed: number;
  /** The accepted workloads that have yet to reach the stage of `until`. */
  pending: number;
}

export interface LoadResult extends LoadProgress {
  id: string;
  dir: string;
  /** How many were still there and have been removed, or `null` if they were left in place. */
  removed: number | null;
}

/** A run that has been agreed to, from its first submission to its clean-up. */
export class LoadTest {
  private readonly journal: Journal;

  constructor(
    private readonly context: Context,
    private readonly dir: string,
    private readonly run: LoadRun,
    private readonly tally: Tally,
    private readonly driver: LoadDriver,
    private readonly request: LoadRequest,
  ) {
    this.journal = new Journal(dir);
  }

  async perform(onCounts?: (progress: LoadProgress) => void): Promise<LoadResult> {
    const { context, dir, run, tally, request } = this;
    let written = { count: -1, at: 0 };
    const tick = (): void => {
      onCounts?.(this.counts());
      if (
        tally.accepted.size === written.count ||
        Date.now() - written.at < tally.accepted.size * WRITE_MS_PER_WORKLOAD
      )
        return;
      tally.writeSubmitted(dir);
      written = { count: tally.accepted.size, at: Date.now() };
    };
    const [outcome] = await Promise.allSettled([this.submitAndWatch(tick)]);
    try {
      tally.writeSubmitted(dir);
    } finally {
      this.journal.close();
    }
    const keeps = request.keep || request.submitOnly;
    const removed = keeps ? null : await removeWorkloads(context.unstoppable(), dir, run, tally, this.driver);
    if (outcome?.status !== 'rejected') return { id: run.id, dir, ...this.counts(), removed };
    if (!isKind(outcome.reason, 'interrupted')) throw outcome.reason;
    const folder = quote(dir);
    const hint = keeps
      ? `Complete it: sortie load run --resume ${request.submitOnly ? '--submit-only' : '--keep'} --out ${folder}\nRemove them: sortie load clean ${folder}`
      : `They are removed. See: sortie load report ${folder}`;
    throw new SortieError('interrupted', `Interrupted after ${countOf(tally.accepted.size, 'workload')}.`, hint);
  }

  private counts(): LoadProgress {
    const { run, tally, request } = this;
    return {
      count: run.count,
      accepted: tally.accepted.size,
      failed: tally.failed.size,
      pending: request.submitOnly ? 0 : tally.shortOf(goalOf(request, run.workload).stage),
    };
  }

  private readonly record = (event: LoadEvent): void => {
    this.journal.add(event);
    this.tally.add(event);
  };

  /** Submitting, watching and ticking go on side by side, and the first to fail stops the others. */
  private async submitAndWatch(tick: () => void): Promise<void> {
    const stop = new AbortController();
    const context = this.context.alsoStoppedBy(stop.signal);
    const signal = context.signal as AbortSignal;
    setMaxListeners(0, signal);
    let onReady = (): void => {};
    const watching = new Promise<void>((resolve) => {
      onReady = resolve;
    });
    signal.addEventListener('abort', onReady);
    const work = async (): Promise<void> => {
      if (!this.request.submitOnly) await watching;
      await this.submitAll(signal);
      if (!this.request.submitOnly) await this.awaitGoal(signal);
    };
    const ticking = async (): Promise<void> => {
      for (; ; await sleep(TICK_MS, signal)) tick();
    };
    const others = this.request.submitOnly ? [ticking] : [ticking, () => this.watch(context, onReady)];
    const outcomes = await Promise.allSettled([work, ...others].map((loop) => loop().finally(() => stop.abort())));
    const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : []));
    const failure =
      failures.find((error) => !isKind(error, 'interrupted')) ?? (this.context.signal?.aborted && failures[0]);
    if (failure) throw failure;
  }

  private async submitAll(outer: AbortSignal): Promise<void> {
    const { run, tally, driver, record } = this;
    if (this.request.resume) {
      const unsure = [...tally.sentAt.keys()].filter((index) => !tally.accepted.has(index));
      const found = unsure.length ? await driver.lookUp(unsure, outer) : [];
      for (const [index, nativeId] of found)
        record({ event: 'accepted', index, at: Date.now(), nativeId, isFound: true });
      record({ event: 'resumed', at: Date.now() });
    }
    const fatal = new AbortController();
    const signal = AbortSignal.any([outer, fatal.signal]);
    setMaxListeners(0, signal);
    const sender = new Sender(driver, run.timeoutSeconds, record, signal);
    const unsent = Array.from({ length: run.count }, (_, index) => index).filter((index) => !tally.accepted.has(index));
    await arrive(
      run.arrivals,
      unsent,
      driver.mostAtOnce,
      (index, due) => sender.send(index, due).catch((error) => fatal.abort(error)),
      signal,
    );
    if (fatal.signal.aborted) throw fatal.signal.reason;
  }

  private watch(context: Context, onReady: () => void): Promise<void> {
    const { tally, driver, record } = this;
    let hasBegun = false;
    const spectator: Spectator = {
      open: tally.open,
      onReady: () => {
        hasBegun = true;
        onReady();
      },
      onSighting: (sighting) =>
        tally.hasReached(sighting.index, sighting.stage) || record({ event: 'stage', ...sighting }),
      onGone: (index) => tally.open.delete(index),
    };
    const follow = async (): Promise<void> => {
      const clock = await driver.readClock?.(context.signal);
      if (clock) record({ event: 'clock', at: Date.now(), ...clock });
      await driver.watch(spectator, context.signal as AbortSignal);
    };
    // Submitting waits for the watch, so one that never began is not tried for ever.
    return retrying(context, ['unreachable', 'cluster'], () =>
      follow().catch((error) => {
        if (hasBegun || !isKind(error, 'unreachable', 'cluster')) throw error;
        throw new SortieError(
          'rejected',
          `The workloads cannot be watched. ${error.message}`,
          '--submit-only needs no watch.',
        );
      }),
    );
  }

  private async awaitGoal(signal: AbortSignal): Promise<void> {
    const { stage, seconds } = goalOf(this.request, this.run.workload);
    for (const deadline = Date.now() + seconds * 1000; this.tally.shortOf(stage); await sleep(TICK_MS / 2, signal)) {
      if (Date.now() < deadline) continue;
      const short = countOf(this.tally.shortOf(stage), 'workload');
      this.context.note(
        `${short} had not been seen as ${stage} after ${formatDuration(seconds)}. --wait gives them longer.`,
      );
      return;
    }
  }
}
