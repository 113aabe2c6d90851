import type { Watcher } from '../../job/progress.ts';
import type { JobRecord, Placement, Submission } from '../../job/record.ts';
import type { Secrets, Snapshot } from '../../job/spec.ts';
import type { Status } from '../../job/status.ts';
import type {
  Capabilities,
  FolderUser,
  Following,
  JobEvent,
  LoginNodeAccess,
  Outputs,
  RemovalGuard,
} from '../backend.ts';
import type { Gates } from '../gates.ts';
import { openFolderOutputs, openFolderTaskOutputs, removeFolders } from './files.ts';
import { FolderGates } from './gates.ts';
import { missingSecretFiles, storeSecretFile } from './lasting-secrets.ts';
import { missingPathsOn } from './paths.ts';
import type { Report } from './reports.ts';
import type { Root } from './root.ts';
import { withdrawJob } from './send.ts';
import { uploadPacks } from './upload.ts';
import type { SchedulerView } from './verdict.ts';
import { readFolderLog, watchFolder } from './watch.ts';

/** The half of a backend that is the same wherever jobs live in folders that a shell can reach. */
export abstract class FolderBackend {
  readonly capabilities: Capabilities = { keepsFiles: true, checksOutGit: true };
  protected readonly root: Root;

  constructor(root: Root) {
    this.root = root;
  }

  protected abstract judge(job: JobRecord, report: Report, view: SchedulerView): Status;

  /** Where there is a scheduler: the `listQueue` script of `findFolderUsers`. */
  protected listQueue?(jobs: JobRecord[]): string;

  get gates(): Gates {
    return new FolderGates(this.root);
  }

  get lagSeconds(): number {
    return this.root.lagSeconds;
  }

  missingPaths(_job: Submission, paths: string[], signal?: AbortSignal): Promise<string[]> {
    return missingPathsOn(this.root, paths, signal);
  }

  withdraw(job: Submission): Promise<Placement | undefined> {
    return withdrawJob(this.root, job);
  }

  async *watch(job: JobRecord, offset: number, { signal }: Following): AsyncGenerator<JobEvent, void> {
    for await (const event of watchFolder(this.root, job, offset, signal)) {
      if ('log' in event) yield event;
      else if ('report' in event && event.report.started) {
        yield { status: this.judge(job, event.report, { kind: 'unknown' }), ending: Boolean(event.report.exit) };
      } else yield { alive: true };
    }
  }

  readLog(job: JobRecord, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    return readFolderLog(this.root, job, offset, signal);
  }

  openOutputs(job: JobRecord, signal?: AbortSignal): Promise<Outputs> {
    return openFolderOutputs(this.root, job, signal);
  }

  openTaskOutputs(sweep: JobRecord, tasks: number[], signal?: AbortSignal): Promise<Outputs> {
    return openFolderTaskOutputs(this.root, sweep, tasks, signal);
  }

  remove(jobs: JobRecord[], guard?: RemovalGuard): Promise<void> {
    return removeFolders(this.root, jobs, guard);
  }

  async folderUsers(jobs: JobRecord[], live: JobRecord[], signal?: AbortSignal): Promise<FolderUser[]> {
    return (await import('./users.ts')).findFolderUsers(this.root, jobs, live, this.listQueue?.(jobs), signal);
  }

  storeSecret(name: string, secrets: Secrets, signal?: AbortSignal): Promise<void> {
    return storeSecretFile(this.root, name, secrets, signal);
  }

  missingSecrets(names: string[], signal?: AbortSignal): Promise<string[]> {
    return missingSecretFiles(this.root, names, signal);
  }

  async openLoginNode(): Promise<LoginNodeAccess> {
    return (await import('./login-node/index.ts')).loginNodeAccess(this.root);
  }

  upload(snapshot: Snapshot, watcher: Watcher): Promise<number> {
    return uploadPacks(this.root, snapshot.packs, watcher);
  }
}
