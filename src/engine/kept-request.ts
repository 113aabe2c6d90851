import { join } from 'node:path';
import type { JobRecord } from '../model/record.ts';
import type { Submission } from '../model/run.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { readTextIfAny, writeAtomically } from '../system/files.ts';
import type { Context } from './context.ts';
import { entrantsOf, latestOf } from './race/entrants.ts';

/** Keeps the exact request of a job that is about to be sent. It has a file of its own, which `ls` need not read. */
export function keepRequest(context: Context, { id, spec: { command } }: Submission, text: string): void {
  const script =
    command.kind === 'script' && !text.includes(command.text) ? `\n# ${command.file}\n${command.text}` : '';
  writeAtomically(pathOf(context, id), text + script);
}

/** A task has its sweep's or its shard's, a sweep on several clusters those of its shards, and a race with no winner those of its entrants. `null` if none has been sent. */
export function keptRequest(context: Context, record: JobRecord): string | null {
  if (record.kind === 'spread') {
    const { shards, lanes } = record.spread;
    const sent = shards.flatMap(({ id, lane, tasks }) => {
      const text = readTextIfAny(pathOf(context, id));
      return text === undefined ? [] : `# Tasks ${tasks} on ${lanes[lane]?.name}\n${text}`;
    });
    return sent.join('\n') || null;
  }
  if (record.kind !== 'race') return readTextIfAny(pathOf(context, sweepIdOf(record.id))) ?? null;
  const texts = latestOf(entrantsOf(context.ledger, record)).flatMap(({ entry, lane }) => {
    const text = readTextIfAny(pathOf(context, entry.id));
    return text === undefined ? [] : `# Entrant ${lane.name}\n${text}`;
  });
  return texts.join('\n') || null;
}

function pathOf({ places }: Context, id: string): string {
  return join(places.home, 'requests', `${id}.txt`);
}
