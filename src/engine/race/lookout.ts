import { isKind } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import type { Course, Sighting } from './protocol.ts';
import type { Tasks } from './tasks.ts';

/** Keeps an eye on the entrants' gates, through their files and pods. */
export class Lookout {
  /** Those that came to their gates first come first. An entrant that is out of reach is not in it. */
  readonly seen = new Map<string, Sighting>();
  private readonly unreachable = new Set<string>();
  private readonly context: Context;
  private readonly course: Course;
  private readonly tasks: Tasks;

  constructor(context: Context, course: Course, tasks: Tasks) {
    this.context = context;
    this.course = course;
    this.tasks = tasks;
  }

  /** Watches an entrant until it is over, and then looks once more. */
  follow(record: JobRecord): void {
    const { id } = record;
    if (isFinal(record.status.state)) {
      this.drop(id);
      if (!this.seen.get(id)?.isOver)
        this.tasks.ensure(`look ${id}`, () =>
          this.orLoseSight(id, async () => this.note(id, await this.course.look(id))),
        );
    } else if (record.placement) {
      const watch = async (signal: AbortSignal): Promise<void> => {
        const { gates } = await this.context.backend(record.cluster);
        for await (const gate of gates.watch(record, signal))
          if (!signal.aborted) this.note(id, { ...gate, isOver: false });
      };
      this.tasks.ensure(`watch ${id}`, (signal) => this.orLoseSight(id, () => watch(signal)));
    }
  }

  drop(id: string): void {
    this.tasks.stop(`watch ${id}`);
  }

  hasTried(id: string): boolean {
    return this.seen.has(id) || this.unreachable.has(id);
  }

  private note(id: string, sighting: Sighting): void {
    if (this.seen.get(id)?.at !== sighting.at) this.seen.delete(id);
    this.seen.set(id, sighting);
    this.tasks.wake();
  }

  private async orLoseSight(id: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (isKind(error, 'interrupted')) return;
      this.seen.delete(id);
      this.unreachable.add(id);
      throw error;
    }
  }
}
