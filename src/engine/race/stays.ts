import { FolderMissing } from '../../backends/backend.ts';
import { LOG_PATTERN, lookOutside } from '../../backends/handoff/outside.ts';
import { neverInherited } from '../../model/handoff.ts';
import type { RunRecord } from '../../model/record.ts';
import { addingGlobs, globMatcher } from '../../text/globs.ts';
import type { Context } from '../context.ts';
import { disksOf, findFiles } from '../handoff/find.ts';

const LOG = new RegExp(LOG_PATTERN, 'i');
const NAME_IT = 'If all of its state is in its folder, name that with --checkpoint.';

/** Why a job must make its next attempt where it is: elsewhere it might not find its state, and start afresh. */
export async function whyStays(context: Context, run: RunRecord): Promise<string | undefined> {
  const because = await findObstacle(context, run).catch((error) => {
    if (error instanceof FolderMissing) return `its files cannot travel. ${error.message}`;
    throw error;
  });
  // Its next pod may need the volume.
  if (because) await (await disksOf(context, run.cluster)).leave?.(run);
  return because;
}

async function findObstacle(context: Context, run: RunRecord): Promise<string | undefined> {
  const { checkpoint = [] } = run.spec;
  const travels = globMatcher([...checkpoint, ...neverInherited(run.spec).map((glob) => `!${glob}`)]);
  const found = await findFiles(context, { run, parts: [{ name: run.id }] }, travels);
  const [layer] = 'layers' in found ? found.layers : [];
  const files = layer?.folders.get(run.id)?.files ?? [];
  const paths = files.flatMap(({ path, isLink }) => (!isLink && travels(path) ? path : []));
  const named = addingGlobs(checkpoint);
  if (named.length && !paths.length) return `no file in its folder matches --checkpoint ${checkpoint.join(' ')}.`;
  // A glob that matches nothing may lead through a link.
  if (named.length && named.every((glob) => paths.some(globMatcher([glob])))) return undefined;
  const outside = layer && (await lookOutside(layer.root, run, context.signal));
  if (outside?.kind === 'written')
    return `it has written ${outside.path}, which is outside its folder and would not travel. ${NAME_IT}`;
  if (outside) return `sortie cannot tell whether it has written through the link ${outside.path}. ${NAME_IT}`;
  if (named.length || paths.some((path) => !LOG.test(path))) return undefined;
  return `nothing that it has written in its folder looks like a checkpoint.${paths.length ? ` ${NAME_IT}` : ''}`;
}
