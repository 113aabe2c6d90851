import { SortieError } from '../../errors.ts';
import { type LoadPlan, workloadName } from '../../model/load-plan.ts';
import type { Run } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { isFinal, supersedes } from '../../model/status.ts';
import { sleep } from '../../system/time.ts';
import type { Backend } from '../backend.ts';
import type { Acceptance, LoadDriver, Spectator } from './driver.ts';
import { untilNoneIsLeft } from './dwindle.ts';

/** Each workload is a job as `sortie run` sends it, with its folder and runner, but in no ledger. Any backend can do that. */
export class WholeJobs implements LoadDriver {
  readonly mostAtOnce = 64;
  private readonly backend: Backend;
  private readonly plan: LoadPlan;
  private readonly secrets: () => Secrets;
  private readonly records = new Map<number, Run>();

  constructor(backend: Backend, plan: LoadPlan, secrets: () => Secrets) {
    this.backend = backend;
    this.plan = plan;
    this.secrets = secrets;
  }

  async objections(signal?: AbortSignal): Promise<void> {
    const job = this.recordOf(0);
    this.backend.scheduler.plan(job);
    if (this.backend.scheduler.stillNeedsClient?.(job))
      throw new SortieError(
        'usage',
        `${job.cluster.name} would need this process to stream the folder to each pod.`,
        'Set a workspace, or use a smaller folder.',
      );
    const objections = await this.backend.insight.objections(job, signal);
    if (objections?.length) throw new SortieError('rejected', objections.join('\n'));
  }

  async submit(index: number, signal: AbortSignal): Promise<Acceptance> {
    const record = this.recordOf(index);
    record.submittedAt = new Date().toISOString();
    record.placement = await this.backend.scheduler.submit(record, this.secrets(), { signal });
    return record.placement;
  }

  async lookUp(indices: number[], signal?: AbortSignal): Promise<Map<number, string>> {
    const records = await this.observe(indices, signal);
    return new Map(
      records.flatMap(({ placement }, at) => (placement ? [[indices[at] as number, placement.nativeId]] : [])),
    );
  }

  async watch(spectator: Spectator, signal: AbortSignal): Promise<void> {
    spectator.onReady();
    for (; ; await sleep(this.plan.job.cluster.pollSeconds * 1000, signal)) {
      const open = [...spectator.open];
      for (const [at, { status, placement }] of (await this.observe(open, signal)).entries()) {
        const index = open[at] as number;
        if (status.startedAt)
          spectator.onSighting({ index, stage: 'started', at: Date.parse(status.startedAt), clock: 'cluster' });
        if (status.startedAt && status.endedAt && status.state !== 'lost')
          spectator.onSighting({
            index,
            stage: 'finished',
            at: Date.parse(status.endedAt),
            clock: 'cluster',
            ...(status.state !== 'succeeded' && { hasFailed: true }),
          });
        else if (isFinal(status.state) || !placement) spectator.onGone(index);
      }
    }
  }

  async clean(sent: number[], signal?: AbortSignal): Promise<number> {
    const isLive = ({ placement, status }: Run): boolean => Boolean(placement) && !isFinal(status.state);
    const records = await this.observe(sent, signal);
    const live = records.filter(isLive);
    for (const record of live) record.cancelRequested = true;
    if (live.length) await this.backend.scheduler.cancel(live);
    const left = async (): Promise<number> =>
      (
        await this.observe(
          sent.filter((index) => isLive(this.recordOf(index))),
          signal,
        )
      ).filter(isLive).length;
    await untilNoneIsLeft(this.plan.job.cluster.name, left, signal);
    await this.backend.files.remove(records);
    return records.filter(({ placement }) => placement).length;
  }

  private async observe(indices: number[], signal: AbortSignal | undefined): Promise<Run[]> {
    const records = indices.map((index) => this.recordOf(index));
    for (const [at, first] of (records.length ? await this.backend.scheduler.observe(records, signal) : []).entries()) {
      const seen = (await first.repair?.run()) ?? first;
      if (seen.staleBecause) throw new SortieError('unreachable', seen.staleBecause);
      const record = records[at] as Run;
      record.placement = seen.placement ?? record.placement;
      if (supersedes(seen.status, record.status)) record.status = seen.status;
    }
    return records;
  }

  private recordOf(index: number): Run {
    const record = this.records.get(index) ?? {
      ...this.plan.job,
      id: workloadName(this.plan, index),
      status: { state: 'submitting', attempt: 1 },
    };
    this.records.set(index, record);
    return record;
  }
}
