import type { Backend, FolderUser } from '../../backends/backend.ts';
import { jobsNamedIn } from '../../model/job-paths.ts';
import { publicId } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import { provenByRunner } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { refresh } from '../refresh.ts';

/** All that still uses the folders of these finished jobs, by the ledger and by the cluster. */
export async function folderUsers(context: Context, backend: Backend, records: JobRecord[]): Promise<FolderUser[]> {
  const ids = new Set(records.map(({ id }) => id));
  const users = unfinished(context).filter((job) => foldersUsedBy(job).some(({ of }) => ids.has(of)));
  // The ledger may not have heard of their end.
  if (users.length) await refresh(context, users);
  const here = unfinished(context).filter(({ cluster }) => cluster.name === records[0]?.cluster.name);
  const seen = (await backend.files.folderUsers?.(records, here, context.signal)) ?? [];
  return [...usersInLedger(context), ...seen];
}

/** It asks no cluster, so it can be repeated just before a removal. */
export function usersInLedger(context: Context): FolderUser[] {
  return unfinished(context).flatMap(foldersUsedBy);
}

function unfinished({ ledger }: Context): JobRecord[] {
  return [...ledger.open(), ...ledger.tended()].filter(({ status }) => !isFinal(status.state));
}

function foldersUsedBy(job: JobRecord): FolderUser[] {
  const by = (how: string, ids: string[]): FolderUser[] =>
    ids.map((of) => ({ of, user: `${publicId(job)} needs its folder, by ${how}`, isJob: true }));
  const specs = [job.spec, ...(job.race?.lanes.map(({ spec }) => spec) ?? [])];
  return [
    ...by('--from', job.from ? [sweepIdOf(job.from.id)] : []),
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
