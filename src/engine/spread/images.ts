import { isSetback } from '../../errors.ts';
import type { Lane } from '../../model/race.ts';
import type { Submission } from '../../model/run.ts';
import type { Context } from '../context.ts';

/** Has a lane keep the sweep's image as it is now, so that later shards get the same one even if its tag moves. */
export async function holdImage(
  context: Context,
  { id, project, submittedAt }: Submission,
  { cluster, spec }: Lane,
): Promise<void> {
  const { scheduler, connection } = await context.backend(cluster);
  if (!spec.image || !scheduler.hold) return;
  await connection.connect(context.signal);
  await scheduler.hold({ id, project, submittedAt, cluster, spec }, context.watcher);
}

/** For a sweep that waits for other jobs. A lane that cannot do it now is not left out for that. */
export async function holdImages(context: Context, sweep: Submission, lanes: Lane[]): Promise<void> {
  const hold = (lane: Lane): Promise<void> =>
    holdImage(context, sweep, lane).catch((error) => {
      if (!isSetback(error)) throw error;
      context.note(`${error.message}\nTasks on ${lane.name} will get the image as it is when they are sent.`);
    });
  await Promise.all(lanes.map(hold));
}
