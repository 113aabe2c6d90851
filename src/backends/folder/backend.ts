import type { Watcher } from '../../model/progress.ts';
import type { Placement, Run, Submission } from '../../model/run.ts';
import type { Secrets, Snapshot } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import type { FolderUser, Following, LoginNodeAccess, Outputs, RemovalGuard, RunEvent, Support } from '../backend.ts';
import type { Gates } from '../gates.ts';
import { openFolderOutputs, openFolderTaskOutputs, removeFolders } from './files.ts';
import { folderGates } from './gates.ts';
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
  get supports(): Support {
    return { keepsFiles: true, checksOutGit: true, lagSeconds: this.root.lagSeconds };
  }
  protected readonly root: Root;

  constructor(root: Root) {
    this.root = root;
  }

  protected abstract judge(job: Run, report: Report, view: SchedulerView): Status;

  /** Where there is a scheduler: the `listQueue` script of `findFolderUsers`. */
  protected listQueue?(jobs: Run[]): string;

  get gates(): Gates {
    return folderGates(this.root);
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

  async *watch(job: Run, offset: number, { signal }: Following): AsyncGenerator<RunEvent, void> {
    for await (const event of watchFolder(this.root, job, offset, signal)) {
      if ('log' in event) yield event;
      else if ('report' in event && event.report.started) {
        yield { status: this.judge(job, event.report, { kind: 'unknown' }), ending: Boolean(event.report.exit) };
      } else yield { alive: true };
    }
  }

  readLog(job: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    return readFolderLog(this.root, job, offset, signal);
  }

  openOutputs(job: Run, signal?: AbortSignal): Promise<Outputs> {
    return openFolderOutputs(this.root, job, signal);
  }

  openTaskOutputs(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<Outputs> {
    return openFolderTaskOutputs(this.root, sweep, tasks, signal);
  }

  remove(jobs: Run[], guard?: RemovalGuard): Promise<void> {
    return removeFolders(this.root, jobs, guard);
  }

  async folderUsers(jobs: Run[], live: Run[], signal?: AbortSignal): Promise<FolderUser[]> {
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
