import type { LoginNodeAccess } from '../../backend.ts';
import { resolvePathsOn } from '../paths.ts';
import type { Root } from '../root.ts';
import { openFolder } from './folder.ts';
import { installJob, runInstalled, uninstallJob } from './run.ts';

export function loginNodeAccess(root: Root): LoginNodeAccess {
  return {
    isConnected: async () => (await root.shell()).isConnected?.() ?? true,
    resolvePaths: (paths, create, signal) => resolvePathsOn(root, paths, create, signal),
    openFolder: (path, exclude, signal) => openFolder(root, path, exclude, signal),
    install: (job, secrets, watcher) => installJob(root, job, secrets, watcher),
    run: (job, attachment) => runInstalled(root, job, attachment),
    uninstall: (job) => uninstallJob(root, job),
  };
}
