import { isKind, messageOf, SortieError } from '../../../errors.ts';
import type { Run } from '../../../model/run.ts';
import { jobFiles, type RunnerSettings } from '../../../runner/job-files.ts';
import { ask, compact } from '../../../transport/shell.ts';
import type { LoginNodeAccess } from '../../backend.ts';
import { REMOVE_PATIENCE_MS } from '../files.ts';
import { resolvePathsOn } from '../paths.ts';
import { type Root, rootScript } from '../root.ts';
import { sendJob } from '../send.ts';
import { locate } from './locate.ts';
import run from './run.sh?raw';
import stop from './stop.sh?raw';

/** The runner itself never starts, so only what builds the command's environment counts. */
const UNSCHEDULED: RunnerSettings = {
  nativeId: "''",
  timeLimitSeconds: undefined,
  graceSeconds: 0,
  mayRequeue: false,
  onEachNode: '',
  secretsAreFiles: true,
  nodes: '1',
  gpus: "''",
  exports: '',
};

export function loginNodeAccess(root: Root): LoginNodeAccess {
  async function uninstall(job: Pick<Run, 'id' | 'placement'>): Promise<void> {
    const script = `${rootScript(root, job, { id: job.id })}open_root\nrm -rf "$root/jobs/$id"`;
    await ask(await root.shell(), { script, patienceMs: REMOVE_PATIENCE_MS });
  }

  return {
    isConnected: async () => (await root.shell()).isConnected?.() ?? true,
    resolvePaths: (paths, create, signal) => resolvePathsOn(root, paths, create, signal),
    locate: (path, signal) => locate(root, path, signal),
    async install(job, secrets, watcher) {
      try {
        return (await sendJob(root, { job, secrets, files: jobFiles(job, UNSCHEDULED) }, watcher)).root;
      } catch (error) {
        // The ledger does not know this folder, so `gc` would not find it.
        await uninstall(job).catch(() => {});
        throw error;
      }
    },
    async run(job, attachment) {
      const shell = await root.shell();
      const prelude = rootScript(root, job, { id: job.id });
      try {
        return await shell.attach(prelude + compact(run), attachment);
      } catch (error) {
        if (isKind(error, 'interrupted'))
          await ask(shell, { script: prelude + compact(stop) }).catch((failure) => {
            throw new SortieError('interrupted', `Interrupted, and the command may still run. ${messageOf(failure)}`);
          });
        throw error;
      }
    },
    uninstall,
  };
}
