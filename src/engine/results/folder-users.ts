import type { Backend, FolderUser } from '../../backends/backend.ts';
import { jobsNamedIn } from '../../model/job-paths.ts';
import { publicId } from '../../model/race.ts';
import { type JobRecord, type Lookup, lanesOf } from '../../model/record.ts';
import { provenByRunner } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { unknownUsers } from '../adopt/unknown-users.ts';
import type { Context } from '../context.ts';
import { foldersNeededBy, noteIfInherited } from '../handoff/users.ts';
import { refresh } from '../reconcile/observe.ts';

/** All that still uses the folders of these finished jobs, by the ledger and by the cluster. */
export async function folderUsers(context: Context, backend: Backend, records: JobRecord[]): Promise<FolderUser[]> {
  const ids = new Set(records.map(({ id }) => id));
  const usedBy = (job: JobRecord): FolderUser[] => foldersUsedBy(context.ledger, job);
  const users = context.ledger.unfinished().filter((job) => usedBy(job).some(({ of }) => ids.has(of)));
  // The ledger may not have heard of their end.
  if (users.length) await refresh(context, users);
  for (const user of context.ledger.rereadAll(users))
    if (user.cluster.name === records[0]?.cluster.name && !isFinal(user.status.state))
      await noteIfInherited(context, user);
  const here = context.ledger.unfinished().filter(({ cluster }) => cluster.name === records[0]?.cluster.name);
  const [seen = [], unknown] = await Promise.all([
    backend.files.folderUsers?.(records, here, context.signal),
    unknownUsers(context, backend, records, usedBy),
  ]);
  return [...usersInLedger(context), ...unknown, ...seen];
}

/** It asks no cluster, so it can be repeated just before a removal. */
export function usersInLedger(context: Context): FolderUser[] {
  return context.ledger.unfinished().flatMap((job) => foldersUsedBy(context.ledger, job));
}

function foldersUsedBy(ledger: Lookup, job: JobRecord): FolderUser[] {
  const by = (how: string, ids: string[]): FolderUser[] =>
    ids.map((of) => ({ of, user: `${publicId(job)} needs its folder, by ${how}`, isJob: true }));
  const specs = [job.spec, ...lanesOf(job).map(({ spec }) => spec)];
  return [
    ...foldersNeededBy(ledger, job).flatMap((need) => by(need.by, [need.of])),
    // Only the shard's own folder can tell which tasks it has given up.
    ...by(
      'a move of its tasks',
      job.kind === 'spread' ? job.spread.shards.flatMap(({ id, recall }) => (recall ? id : [])) : [],
    ),
    // Its runner will look for the exit record.
    ...by(
      '--after',
      provenByRunner(job).map(({ id }) => sweepIdOf(id)),
    ),
    ...specs.flatMap(({ workdir, links, ...rest }) => [
      ...by('--workdir', jobsNamedIn(workdir ?? '')),
      ...by('a link', Object.values(links).flatMap(jobsNamedIn)),
      ...by('a path in its command or settings', jobsNamedIn(JSON.stringify(rest))),
    ]),
  ];
}
