import { usageError } from '../../../errors.ts';
import { isWithin } from '../../../system/local-paths.ts';
import { locate } from '../../folder/login-node/locate.ts';
import type { Located } from '../../place.ts';
import type { Site } from '../site.ts';

/** A path on the claim that `workspace` names, through a helper pod. A relative one starts where that is mounted. */
export async function locateInWorkspace(site: Site, path: string, signal?: AbortSignal): Promise<Located> {
  await site.surveyOnce(signal);
  const { name, workspace, workspacePath } = site.cluster;
  if (!workspace)
    throw usageError(
      `${name} has no disk that outlasts its jobs.`,
      'Set its workspace to the name of a volume claim. `sortie pull` fetches the files of a job.',
    );
  const found = await locate(site.workspace.access.root(), path, signal, workspacePath);
  if (isWithin(found.real, workspacePath)) return found;
  // The rest of the helper pod's disk goes with it.
  throw usageError(`${found.real} is outside the workspace of ${name}.`, `Name a path under ${workspacePath}.`);
}
