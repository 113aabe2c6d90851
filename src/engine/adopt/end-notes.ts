import { isSetback } from '../../errors.ts';
import { type EndNote, parseEndNote } from '../../model/end-note.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { isSweep, sweepIdOf, taskStatuses, withTaskNews } from '../../model/tasks.ts';
import type { Context } from '../context.ts';

/** A run that has vanished may have been cancelled or removed by another machine, whose note tells how it ended. */
export async function withEndNote(context: Context, run: Run, status: Status): Promise<Status> {
  const groups = (of: Status): Status[] => of.tasks ?? [of];
  const count = (of: Status, has: (part: Status) => unknown): number => groups(of).filter(has).length;
  const isNew = (has: (part: Status) => unknown): boolean => count(status, has) > count(run.status, has);
  const hasVanished = isNew(({ state }) => state === 'lost') || isNew(({ overSince }) => overSince);
  const note = hasVanished && !isFinal(run.status.state) ? await readNote(context, run) : undefined;
  if (!note) return status;
  if (note.status) return { ...note.status, detail: removalText(run, note) };
  const detail = `sortie on ${note.by} has cancelled it.`;
  if (!isSweep(run)) return status.state === 'lost' ? { ...status, state: 'cancelled', detail } : status;
  const news = [...taskStatuses({ ...run, status })].map(([task, own]): [number, Status] => [
    task,
    own.state === 'lost' ? { ...own, state: 'cancelled', detail } : own,
  ]);
  return withTaskNews({ ...run, cancelRequested: true }, news, context.clock.time());
}

/** Says so, if it was another machine that removed a run's results. */
export async function whoRemoved(context: Context, run: Run): Promise<string | undefined> {
  const note = await readNote(context, run).catch((error) => {
    if (!isSetback(error)) throw error;
  });
  return note?.status && removalText(run, note);
}

async function readNote(context: Context, run: Run): Promise<EndNote | undefined> {
  const { files } = await context.backend(run.cluster);
  return parseEndNote(await files.readEndNote?.({ ...run, id: sweepIdOf(run.id) }, context.signal));
}

function removalText({ cluster }: Run, { by }: EndNote): string {
  return `sortie on ${by} has removed it from ${cluster.name}. Look for its results on that machine.`;
}
