import { SortieError, usageError } from '../../errors.ts';
import { type LoadPlan, workloadName } from '../../model/load-plan.ts';
import type { Run } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import type { ObservedStage } from '../../model/stages.ts';
import { isFinal, supersedes } from '../../model/status.ts';
import { sleep } from '../../system/time.ts';
import type { Backend } from '../backend.ts';
import type { Acceptance, LoadDriver, Spectator } from './driver.ts';
import { untilNoneIsLeft } from './dwindle.ts';

/** Each workload is a job as `sortie run` sends it, with its folder and runner, but in no ledger. Any backend can do that. */
export class WholeJobs implements LoadDriver {
  readonly mostAtOnce = 64;
  private readonly runs = new Map<number, Run>();

  constructor(
    private readonly backend: Backend,
    private readonly plan: LoadPlan,
    private readonly secrets: () => Secrets,
  ) {}

  async objections(signal?: AbortSignal): Promise<void> {
    const job = this.runOf(0);
    this.backend.scheduler.plan(job);
    if (this.backend.scheduler.stillNeedsClient?.(job))
      throw usageError(
        `${job.cluster.name} would need this process to stream the folder to each pod.`,
        'Set a workspace, or use a smaller folder.',
      );
    const objections = await this.backend.insight.objections(job, signal);
    if (objections?.length) throw new SortieError('rejected', objections.join('\n'));
  }

  async submit(index: number, signal: AbortSignal): Promise<Acceptance> {
    const run = this.runOf(index);
    run.submittedAt = new Date().toISOString();
    run.placement = await this.backend.scheduler.submit(run, this.secrets(), { signal });
    return run.placement;
  }

  async lookUp(indices: number[], signal?: AbortSignal): Promise<Map<number, string>> {
    const runs = await this.observe(this.runsOf(indices), signal);
    return new Map(
      runs.flatMap(({ placement }, at) => (placement ? [[indices[at] as number, placement.nativeId]] : [])),
    );
  }

  async watch(spectator: Spectator, signal: AbortSignal): Promise<void> {
    spectator.onReady();
    for (; ; await sleep(this.plan.job.cluster.pollSeconds * 1000, signal)) {
      const open = [...spectator.open];
      for (const [at, { status, placement }] of (await this.observe(this.runsOf(open), signal)).entries()) {
        const index = open[at] as number;
        const sight = (stage: ObservedStage, time: string, hasFailed?: boolean): void =>
          spectator.onSighting({
            index,
            stage,
            at: Date.parse(time),
            clock: 'cluster',
            ...(hasFailed && { hasFailed }),
          });
        const { state, startedAt, endedAt } = status;
        if (startedAt) sight('started', startedAt);
        if (startedAt && endedAt && state !== 'lost') sight('finished', endedAt, state !== 'succeeded');
        else if (isFinal(state) || !placement) spectator.onGone(index);
      }
    }
  }

  async clean(sent: number[], signal?: AbortSignal): Promise<number> {
    const isLive = ({ placement, status }: Run): boolean => Boolean(placement) && !isFinal(status.state);
    const runs = await this.observe(this.runsOf(sent), signal);
    const live = runs.filter(isLive);
    for (const run of live) run.cancelRequested = true;
    if (live.length) await this.backend.scheduler.cancel(live);
    const left = async (): Promise<number> => (await this.observe(live.filter(isLive), signal)).filter(isLive).length;
    await untilNoneIsLeft(this.plan.job.cluster.name, left, signal);
    await this.backend.files.remove(runs);
    return runs.filter(({ placement }) => placement).length;
  }

  private async observe(runs: Run[], signal: AbortSignal | undefined): Promise<Run[]> {
    for (const [at, first] of (runs.length ? await this.backend.scheduler.observe(runs, signal) : []).entries()) {
      const seen = (await first.repair?.run()) ?? first;
      if (seen.staleBecause) throw new SortieError('unreachable', seen.staleBecause);
      const run = runs[at] as Run;
      run.placement = seen.placement ?? run.placement;
      if (supersedes(seen.status, run.status)) run.status = seen.status;
    }
    return runs;
  }

  private runsOf(indices: number[]): Run[] {
    return indices.map((index) => this.runOf(index));
  }

  private runOf(index: number): Run {
    const run = this.runs.get(index) ?? {
      ...this.plan.job,
      id: workloadName(this.plan, index),
      status: { state: 'submitting', attempt: 1 },
    };
    this.runs.set(index, run);
    return run;
  }
}
