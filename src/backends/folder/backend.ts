import type { Watcher } from '../../job/progress.ts';
import type { JobRecord, Placement, Submission } from '../../job/record.ts';
import { quote } from '../../job/shell-words.ts';
import type { Snapshot } from '../../job/spec.ts';
import { isFinal, type Status } from '../../job/status.ts';
import { ask, compact } from '../../transport/shell.ts';
import type { JobEvent, Outputs } from '../backend.ts';
import type { Report } from './reports.ts';
import { type Root, rootScript } from './root.ts';
import { withdrawJob } from './send.ts';
import sweep from './sweep.sh?raw';
import { forgetPacks, uploadPacks } from './upload.ts';
import type { SchedulerView } from './verdict.ts';
import { folderMissing, readFolderLog, watchFolder } from './watch.ts';

/** Removing a large tree from a shared disk is slow, and says nothing meanwhile. */
const REMOVE_PATIENCE_MS = 1_800_000;

/** The half of a backend that is the same wherever jobs live in folders that a shell can reach. */
export abstract class FolderBackend {
  protected readonly root: Root;

  constructor(root: Root) {
    this.root = root;
  }

  protected abstract judge(job: JobRecord, report: Report, view: SchedulerView): Status;

  get lagSeconds(): number {
    return this.root.lagSeconds;
  }

  withdraw(job: Submission): Promise<Placement | undefined> {
    return withdrawJob(this.root, job);
  }

  async *watch(job: JobRecord, offset: number, signal: AbortSignal): AsyncGenerator<JobEvent, void> {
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

  async openOutputs(job: JobRecord, signal?: AbortSignal): Promise<Outputs> {
    const { openShellOutputs } = await import('../outputs/over-shell.ts');
    // A job that was killed, or never started, could not remove its own secrets.
    const tidy = isFinal(job.status.state) ? 'rm -f "$dir/secrets.sh"\n' : '';
    const locate = `${rootScript(this.root, job, {})}open_root\ndir=$root/jobs/${quote(job.id)}\n${tidy}`;
    const outputs = await openShellOutputs(await this.root.shell(), locate, job.spec, signal);
    if (!outputs) throw folderMissing(this.root, job);
    return outputs;
  }

  async remove(jobs: JobRecord[]): Promise<void> {
    const shell = await this.root.shell();
    const roots = new Set([undefined, ...jobs.map(({ placement }) => placement?.root)]);
    for (const root of roots) {
      const here = jobs.filter(({ placement }) => placement?.root === root);
      const script = rootScript(this.root, here[0], { ids: here.map(({ id }) => id).join(' ') }) + compact(sweep);
      await ask(shell, { script, patienceMs: REMOVE_PATIENCE_MS });
    }
    forgetPacks(this.root);
  }

  upload(snapshot: Snapshot, watcher: Watcher): Promise<number> {
    return uploadPacks(this.root, snapshot.packs, watcher);
  }
}
