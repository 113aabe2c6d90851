import { isFinal, type Status } from '../../model/status.ts';
import type { Observation } from '../backend.ts';

/** The changes on the cluster that a look at one job has found necessary, in their order. */
export class Chores {
  private readonly all = new Map<string, () => Promise<unknown>>();

  add(what: string, run: () => Promise<unknown>): void {
    this.all.set(what, run);
  }

  /** `after` holds once they are done. An end is told only then: it may rest on them, and no query follows it. */
  attachedTo(after: Observation, known: Status): Observation {
    if (!this.all.size) return after;
    const run = async (): Promise<Observation> => {
      for (const chore of this.all.values()) await chore();
      return after;
    };
    const before = isFinal(after.status.state) ? { status: known, placement: after.placement } : after;
    return { ...before, repair: { what: [...this.all.keys()].join(', '), run } };
  }
}
