import type { Backend, FolderUser } from '../../backends/backend.ts';
import type { Discovered } from '../../backends/discovered.ts';
import { asRun, type JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { lazy } from '../../text/lazy.ts';
import type { Context } from '../context.ts';

/** The jobs that this machine does not know, are not over, and use the folders of these. `usedBy` tells which a job uses. */
export async function unknownUsers(
  context: Context,
  backend: Backend,
  records: JobRecord[],
  usedBy: (job: JobRecord) => FolderUser[],
): Promise<FolderUser[]> {
  const found = await backend.scheduler.discover(context.signal, 'unfinished');
  const namedIn = ({ id, record }: Discovered): JobRecord[] =>
    records.filter((own) => own.id !== id && record?.includes(own.id));
  const known = lazy(() => new Set(context.ledger.entries().map(({ id }) => id)));
  const suspects = found.filter((each) => namedIn(each).length && !known().has(each.id));
  if (!records[0] || !suspects.length) return [];

  const { confirm, readFinds } = await import('./search.ts');
  const users: FolderUser[] = [];
  const inDoubt = (id: string, why: string): void => {
    for (const { id: of } of namedIn(suspects.find((each) => each.id === id) as Discovered))
      users.push({ of, user: `${id} may need its folder, and ${why}`, isJob: false });
  };
  const finds = await confirm(context, await readFinds(context, records[0].cluster, suspects, inDoubt), inDoubt);
  return [...users, ...finds.flatMap(({ run }) => (isFinal(run.status.state) ? [] : usedBy(asRun(run))))];
}
