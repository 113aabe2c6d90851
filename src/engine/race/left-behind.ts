import { rmSync } from 'node:fs';
import { posix } from 'node:path';
import { FolderMissing } from '../../backends/backend.ts';
import { projectFolder } from '../../backends/outputs/survey.ts';
import type { Place } from '../../backends/place.ts';
import { type Handoff, neverInherited } from '../../model/handoff.ts';
import type { RunRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { globMatcher } from '../../text/globs.ts';
import type { Context } from '../context.ts';
import { wantedBy } from '../handoff/choice.ts';
import { type Found, findFiles } from '../handoff/find.ts';
import { rebuildFolders, rebuildingRoot } from '../handoff/rebuild.ts';
import { transfer } from '../transfer/index.ts';
import { runsLeftBehind } from './entrants.ts';

/** Adds to a staged copy of a moved job's folder what its earlier runs wrote outside the checkpoint. Newer versions win. */
export async function stageLeftBehind(
  context: Context,
  job: Submission,
  handoff: Handoff,
  last: RunRecord,
  target: Place,
): Promise<void> {
  const originOf = (run: RunRecord) => ({ run, parts: [{ name: run.id }] });
  const isAsked = wantedBy(job, handoff) ?? globMatcher(neverInherited(last.spec).map((glob) => `!${glob}`));
  const taken = new Set(pathsIn(await findFiles(context, originOf(last), isAsked)));
  for (const run of runsLeftBehind(context.ledger, last, handoff)) {
    // What has travelled and is no longer there, the job has removed.
    const hasTravelled = globMatcher(run.spec.checkpoint ?? []);
    const wanted = (path: string): boolean => isAsked(path) && !hasTravelled(path) && !taken.has(path);
    try {
      const found = await findFiles(context, originOf(run), wanted);
      const paths = pathsIn(found).filter(wanted);
      if (!paths.length) continue;
      const [layer] =
        'layers' in found
          ? found.layers
          : [await rebuildFolders(context, rebuildingRoot(job), originOf(run), found.copies, wanted)];
      const root = layer?.root as Place;
      const path = posix.join(root.path, 'jobs', run.id, projectFolder(run)).replace(/\/$/, '');
      await transfer(context, { ...root, path }, target, { paths });
      for (const each of paths) taken.add(each);
    } catch (error) {
      if (!(error instanceof FolderMissing)) throw error;
      context.note(`${error.message} The job gets what later attempts wrote.`);
    } finally {
      rmSync(rebuildingRoot(job), { recursive: true, force: true });
    }
  }
}

function pathsIn(found: Found): string[] {
  const folders = 'layers' in found ? [...(found.layers[0]?.folders.values() ?? [])] : [{ files: found.copies }];
  return folders.flatMap(({ files }) => files.map(({ path }) => path));
}
