import { statSync } from 'node:fs';
import type { Located } from '../../backends/place.ts';
import { thisMachine } from '../../backends/this-machine.ts';
import { loadConfig, resolveCluster } from '../../config/index.ts';
import { SortieError, systemCode, usageError } from '../../errors.ts';
import { destinationOf } from '../../system/local-paths.ts';
import { diskPath } from '../../text/bytes.ts';
import { localPath } from '../../text/paths.ts';
import type { Context } from '../context.ts';
import { reach } from '../reach.ts';

/** One end of a copy, as the user wrote it. */
export interface Named {
  cluster: string | undefined;
  path: string;
}

/** As in scp, a colon after a slash is part of a name. */
export function parseEnd(text: string): Named {
  if (!text) throw usageError('A path is empty.', "Write PATH or CLUSTER:PATH, like alpha:'$SCRATCH/data'.");
  const [, cluster, path = text] = /^([^/:]+):(.*)$/s.exec(text) ?? [];
  return { cluster, path };
}

export async function locateEnd(context: Context, { cluster, path }: Named): Promise<Located> {
  if (!cluster) {
    const real = destinationOf(localPath(path, context.places.cwd, context.env));
    return { ...thisMachine(real, context.env), real, kind: kindOf(real) };
  }
  const config = loadConfig(context.options);
  const backend = await reach(context, config, resolveCluster(config, cluster));
  const loginNode = await backend.openLoginNode?.();
  const found = await (loginNode?.locate(path, context.signal) ?? backend.files.locate?.(path, context.signal));
  if (found) return found;
  throw usageError(`${cluster} has no disk that outlasts its jobs.`, '`sortie pull` fetches the files of a job.');
}

export function noSuchSource({ cluster, path }: Named, { real, kind }: Located): SortieError {
  if (kind === 'other') return usageError(`${real} is neither a file nor a folder.`, 'Check the path.');
  if (!cluster) return usageError(`${real} is not there.`, 'Check the path.');
  return new SortieError('cluster', `${cluster} has no file or folder ${path}.`, 'Check the path.');
}

function kindOf(path: string): Located['kind'] {
  try {
    const found = statSync(diskPath(path));
    return found.isDirectory() ? 'folder' : found.isFile() ? 'file' : 'other';
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '')) return 'missing';
    throw error;
  }
}
