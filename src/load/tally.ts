import { join } from 'node:path';
import { workloadName } from '../model/load-plan.ts';
import { OBSERVED_STAGES, type ObservedStage } from '../model/stages.ts';
import { writeAtomically } from '../system/files.ts';
import { readJournal, SUBMITTED_FILE } from './folder.ts';
import type { LoadEvent, LoadRun } from './format.ts';

/** Where each workload of a run stands, by its journal. */
export class Tally {
  /** When each was first sent. */
  readonly sentAt = new Map<number, number>();
  readonly accepted = new Set<number>();
  readonly failed = new Set<number>();
  /** Accepted, and not seen to finish or go. */
  readonly open = new Set<number>();
  isCleaned = false;
  /** A bit for each stage. */
  private readonly stages: Uint16Array;

  constructor(private readonly run: LoadRun) {
    this.stages = new Uint16Array(run.count);
  }

  static async read(dir: string, run: LoadRun): Promise<Tally> {
    const tally = new Tally(run);
    for await (const event of readJournal(dir)) tally.add(event);
    return tally;
  }

  add(event: LoadEvent): void {
    if (event.event === 'cleaned') this.isCleaned = true;
    if (event.event === 'sending' && (this.failed.delete(event.index) || !this.sentAt.has(event.index)))
      this.sentAt.set(event.index, event.at);
    if (event.event === 'failed') this.failed.add(event.index);
    if (event.event === 'accepted') {
      this.accepted.add(event.index);
      this.failed.delete(event.index);
      if (!this.hasReached(event.index, 'finished')) this.open.add(event.index);
    }
    if (event.event === 'stage') {
      this.stages[event.index] = (this.stages[event.index] ?? 0) | (1 << OBSERVED_STAGES.indexOf(event.stage));
      if (event.stage === 'finished') this.open.delete(event.index);
    }
  }

  hasReached(index: number, stage: ObservedStage): boolean {
    return Boolean((this.stages[index] ?? 0) & (1 << OBSERVED_STAGES.indexOf(stage)));
  }

  /** How many may yet reach this stage. A backend may lack it, so a later one counts too. */
  shortOf(goal: ObservedStage): number {
    const enough = goal === 'finished' ? [goal] : [goal, 'started' as const];
    return [...this.open].filter((index) => !enough.some((stage) => this.hasReached(index, stage))).length;
  }

  /** The accepted workloads as the Run:ai scale test lists them, with times in microseconds. */
  submitted(): Record<'jobName' | 'projectName' | 'jobNamespace' | 'submitTimestamp', string>[] {
    const { projectName, namespace: jobNamespace } = this.run;
    return [...this.accepted]
      .sort((a, b) => a - b)
      .map((index) => ({
        jobName: workloadName(this.run, index),
        projectName,
        jobNamespace,
        submitTimestamp: new Date(this.sentAt.get(index) ?? 0).toISOString().replace('Z', '000+00:00'),
      }));
  }

  writeSubmitted(dir: string): void {
    writeAtomically(join(dir, SUBMITTED_FILE), JSON.stringify(this.submitted()));
  }
}
