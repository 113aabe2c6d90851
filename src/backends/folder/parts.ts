import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import type { Backend, JobFiles } from '../backend.ts';
import { readEndNote } from './end-note.ts';
import { openFolderOutputs, openFolderTaskOutputs, removeFolders } from './files.ts';
import { folderGates } from './gates.ts';
import { missingSecretFiles, storeSecretFile } from './lasting-secrets.ts';
import type { Report } from './reports.ts';
import type { Root } from './root.ts';
import { uploadPacks } from './upload.ts';
import type { SchedulerView } from './verdict.ts';
import { readFolderLog, watchFolder } from './watch.ts';

/** What a job's folder cannot tell without whatever runs the job. */
export interface FolderOwner {
  judge(job: Run, report: Report, view: SchedulerView): Status;
  /** Where there is a scheduler: the `listQueue` script of `findFolderUsers`. */
  listQueue?(jobs: Run[]): string;
}

/** The parts of a backend that are the same wherever jobs live in folders that a shell can reach. */
export function folderParts(
  root: Root,
  owner: FolderOwner,
): Pick<Backend, 'files' | 'gates' | 'secrets' | 'openLoginNode'> {
  return {
    files: folderFiles(root, owner),
    gates: folderGates(root),
    secrets: {
      storeSecret: (name, secrets, signal) => storeSecretFile(root, name, secrets, signal),
      missingSecrets: (names, signal) => missingSecretFiles(root, names, signal),
    },
    openLoginNode: async () => (await import('./login-node/index.ts')).loginNodeAccess(root),
  };
}

function folderFiles(root: Root, owner: FolderOwner): JobFiles {
  return {
    upload: (snapshot, watcher) => uploadPacks(root, snapshot.packs, watcher),
    async *watch(job, offset, { signal }) {
      for await (const event of watchFolder(root, job, offset, signal)) {
        if ('log' in event) yield event;
        else if ('report' in event && event.report.started) {
          yield { status: owner.judge(job, event.report, { kind: 'unknown' }), ending: Boolean(event.report.exit) };
        } else yield { alive: true };
      }
    },
    readLog: (job, offset, signal) => readFolderLog(root, job, offset, signal),
    openOutputs: (job, signal) => openFolderOutputs(root, job, signal),
    openTaskOutputs: (sweep, tasks, signal) => openFolderTaskOutputs(root, sweep, tasks, signal),
    openDisks: async () => (await import('./disks.ts')).folderDisks(root),
    readEndNote: (job, signal) => readEndNote(root, job, signal),
    remove: (jobs, guard) => removeFolders(root, jobs, guard),
    folderUsers: async (jobs, live, signal) =>
      (await import('./users.ts')).findFolderUsers(root, jobs, live, owner.listQueue?.(jobs), signal),
  };
}
