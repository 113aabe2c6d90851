import type { Run } from '../../model/run.ts';
import { sleep } from '../../system/time.ts';
import type { Part } from '../../transport/frames.ts';
import { compact, sectionsOf } from '../../transport/shell.ts';
import { FolderMissing } from '../backend.ts';
import { parseReports, REPORT_FUNCTION, type Report } from './reports.ts';
import { type Root, rootScript } from './root.ts';
import script from './watch.sh?raw';

/** The script speaks five times a second, so a silence this long is a dead link or a hung disk. */
const WATCH_PATIENCE_MS = 10_000;
const CROWDED_PAUSE_MS = 1000;

export type FolderEvent = { log: Buffer } | { report: Report } | { folderMissing: true };

/** Follows a job's log and state files. While channels are scarce it holds none, and looks once a second. */
export async function* watchFolder(
  root: Root,
  job: Run,
  from: number,
  signal: AbortSignal,
): AsyncGenerator<FolderEvent, void> {
  const shell = await root.shell();
  let told: string | undefined;
  for (let offset = from; ; ) {
    for await (const event of look(root, job, offset, !shell.isCrowded(), signal)) {
      if ('log' in event) offset += event.log.length;
      if ('report' in event) {
        // Each look starts with a report. One with no news would only wipe out what the scheduler has said since.
        const { started, waiting, exit } = event.report;
        const news = JSON.stringify([started, waiting]);
        if (news === told && !exit) continue;
        told = exit ? undefined : news;
      }
      yield event;
    }
    await sleep(CROWDED_PAUSE_MS * (0.5 + Math.random()), signal);
  }
}

export async function* readFolderLog(
  root: Root,
  job: Run,
  offset: number,
  signal?: AbortSignal,
): AsyncGenerator<Buffer, void> {
  for await (const event of look(root, job, offset, false, signal)) {
    if ('log' in event) yield event.log;
    if ('folderMissing' in event && job.status.startedAt) throw folderMissing(root, job);
  }
}

export function folderMissing(root: Root, job: Run): FolderMissing {
  const path = `${job.placement?.root ?? root.template}/jobs/${job.id}`;
  return new FolderMissing(
    `${root.cluster}: ${path} is gone.`,
    'A scratch disk may have been purged, or gc on another machine may have removed it.',
  );
}

async function* look(
  root: Root,
  job: Run,
  offset: number,
  follow: boolean,
  signal: AbortSignal | undefined,
): AsyncGenerator<FolderEvent, void> {
  const shell = await root.shell();
  const call = rootScript(root, job, { id: job.id, offset, follow }) + REPORT_FUNCTION + compact(script);
  let report: Part[] | undefined;
  let ticks = 0;
  for await (const part of shell.stream({ script: call, patienceMs: WATCH_PATIENCE_MS, signal })) {
    const mark = 'mark' in part ? part.mark[0] : undefined;
    if (mark === 'now') report = [];
    if (mark === 'reported') {
      const parsed = parseReports(sectionsOf(report ?? [])).get(job.id);
      report = undefined;
      if (parsed) yield { report: parsed };
    } else if (report) report.push(part);
    else if ('data' in part) yield { log: part.data };
    else if (mark === 'nofolder') yield { folderMissing: true };
    else if (ticks++ > 0 && shell.isCrowded()) return;
  }
}
