import { isSetback, SortieError } from '../../errors.ts';
import {
  cancel,
  type Job,
  type JobRequest,
  type Options,
  resolvePaths,
  status,
  submit,
  type WinnerOptions,
} from '../../index.ts';
import { isFinal } from '../../model/status.ts';
import { backoff, sleep } from '../../system/time.ts';
import { literalTemplate } from '../../text/shell-words.ts';
import type { Project } from './project.ts';

export interface Submission {
  request: JobRequest;
  options: Options;
  /** In a gated race, the folder on the cluster that the job waits for. */
  gate?: string;
}

/**
 * A race of jobs that sortie's own cannot hold, such as arrays. Each is a job of its own, and runs its script only once
 * its gate is made. One gate is made at most, so the script runs in one place even if this process dies.
 */
export class GatedRace {
  private readonly gates = new Map<string, string>();
  readonly jobs: Job[] = [];

  constructor(private readonly project: Project) {}

  async enter(submissions: Submission[]): Promise<void> {
    try {
      await this.project.onEach(submissions, async ({ request, options, gate = '' }) => {
        const job = await submit(request, options);
        this.jobs.push(job);
        this.gates.set(job.id, gate);
      });
    } catch (error) {
      await this.withdraw(this.jobs);
      throw error;
    }
  }

  /** Lets the first job that starts go on, and cancels the others. */
  async decide(options: WinnerOptions): Promise<Job> {
    let jobs = this.jobs;
    for (let round = 0; ; round++) {
      const left = jobs.filter(({ state }) => !isFinal(state));
      const winner = left.find(({ state, stale }) => state === 'running' && !stale);
      if (winner) return this.open(winner, options);
      if (!left.length) {
        const reasons = jobs.map(({ id, cluster, state, detail }) => `  ${cluster}: ${id} ${state}. ${detail ?? ''}`);
        throw new SortieError('rejected', `The job started nowhere:\n${reasons.join('\n')}`);
      }
      await sleep(backoff(round, 500, 20_000), options.signal);
      const earlier = jobs;
      jobs = await Promise.all(jobs.map(({ id }) => status(id, options)));
      for (const [at, job] of jobs.entries()) if (job.detail !== earlier[at]?.detail) options.onChange?.(job);
    }
  }

  private async open(winner: Job, options: WinnerOptions): Promise<Job> {
    const losers = this.withdraw(this.jobs.filter(({ id }) => id !== winner.id));
    const create = [literalTemplate(this.gates.get(winner.id) as string)];
    // A call that failed may have made the gate, so no other job can win now.
    for (let tries = 0; ; await sleep(backoff(tries++, 500, 20_000), options.signal)) {
      try {
        await resolvePaths(winner.cluster, [], { ...options, create });
        await losers;
        return winner;
      } catch (error) {
        if (!isSetback(error) || tries === 10) throw error;
      }
    }
  }

  private async withdraw(jobs: Job[]): Promise<void> {
    const options = { ...this.project.options, signal: undefined };
    await Promise.all(jobs.map(({ id }) => cancel([id], options).catch((error) => this.project.complain(error))));
  }
}
