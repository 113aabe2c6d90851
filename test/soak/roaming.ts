import { join } from 'node:path';
import type { Clients } from './clients.ts';
import { linesOf, textOf } from './evidence.ts';
import type { Grounds } from './grounds.ts';
import type { Roamer } from './plan.ts';
import type { Note, Roamed } from './roaming-audit.ts';
import { tryRunning } from './user.ts';

/** On a busy machine, an attempt may be stopped before its first step. */
const MOST_ATTEMPTS = 30;

/** Submits a counter that may move, or a sweep on several clusters, and gives all that its user saw. */
export function submitRoamer(grounds: Grounds, clients: Clients, roamer: Roamer, signal: AbortSignal) {
  const { number, kind, on, size, namesCheckpoint, maxParallel, tries } = roamer;
  const own =
    kind === 'counter'
      ? [
          '--requeue',
          '--time',
          '8s',
          '--max-attempts',
          `${MOST_ATTEMPTS}`,
          ...(namesCheckpoint ? ['--checkpoint', 'checkpoint'] : []),
        ]
      : ['--sweep', `point=0..${size - 1}`, ...(maxParallel ? ['--max-parallel', `${maxParallel}`] : [])];
  const words = kind === 'counter' ? ['count', `${size}`] : ['point', '{{point}}'];
  const flags = ['--on', on, '--name', nameOf(grounds, number), '--key', `roamer-${number}`, ...own];
  return tryRunning(
    clients,
    [...flags, '--', 'sh', 'roam.sh', `${number}`, ...words],
    tries,
    grounds.project({ hasLargeFolder: false }),
    signal,
  );
}

export function isRoamer(grounds: Grounds, { id }) {
  return id.startsWith(nameOf(grounds, ''));
}

/** Each roamer with what its commands noted, its job, and what `wait` brought home. */
export function roamedOf(grounds: Grounds, roamers, jobs): Roamed[] {
  const rows = grounds.witnesses
    .flatMap((folder) => linesOf(join(folder, 'witness.roaming')))
    .map((line) => line.split(' '));
  return roamers.map((roamer) => {
    const notes = rows
      .filter((row) => Number(row[1]) === roamer.number)
      .map(
        ([at, , task, attempt, id, cluster, what, value]): Note => ({
          at: Number(at),
          task: Number(task),
          attempt: Number(attempt),
          id,
          cluster,
          what,
          value: Number(value),
        }),
      )
      .sort((one, other) => one.at - other.at);
    const own = jobs.filter(({ id }) => id.startsWith(`${nameOf(grounds, roamer.number)}-`));
    const job = own.find(({ id }) => notes[0]?.id.startsWith(id)) ?? own[0];
    const read = (path) => job && textOf(join(job.outputDir, path))?.trim();
    const places = Array.from({ length: roamer.kind === 'sweep' ? roamer.size : 0 }, (_, task) =>
      read(`${task}/where`),
    );
    return { ...roamer, notes, job, home: { log: read('sortie.log') ?? '', count: read('checkpoint/count'), places } };
  });
}

function nameOf({ name }: Grounds, number: number | '') {
  return `${name}-r${number}`;
}
