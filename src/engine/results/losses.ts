import type { OutputFile, Outputs } from '../../backends/backend.ts';
import type { Losses, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { isSweep, tasksWhere } from '../../model/tasks.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { formatRanges, parseRanges } from '../../text/ranges.ts';
import { tasksOfFiles } from './array-outputs.ts';
import { logCopyBytes } from './log-copy.ts';

const NAMED_FILES = 3;

export type Sized = Pick<OutputFile, 'path' | 'bytes'>;

/** What went from the cluster before it was downloaded, as the record keeps it. `asked` are the tasks that were listed. */
export function lossesOf(
  record: RunRecord,
  outputs: Pick<Outputs, 'lost' | 'lostTasks'>,
  vanished: Sized[],
  asked?: number[],
): Losses {
  const files = vanished.length ? `Gone from ${record.cluster.name}, and never fetched: ${nameFiles(vanished)}.` : '';
  if (!isSweep(record)) {
    const isLogCut = (logCopyBytes(record) ?? 0) < (record.status.logBytes ?? 0);
    const log = isLogCut && !outputs.lost && `Its log, or the end of it, is gone from ${record.cluster.name}.`;
    const said = record.collected ? [files] : [outputs.lost, files, log];
    return { lostResults: said.filter(Boolean).join(' ') || undefined };
  }
  const listed = new Set(asked ?? tasksWhere(record, ({ state }) => isFinal(state)));
  // An array's folder comes home after the logs of its first tasks.
  const isFolderLost = isArray(record.spec) && !record.collected && !outputs.lostTasks?.length;
  const downloaded = new Set(isFolderLost ? [] : parseRanges(record.collectedTasks));
  const reported = (outputs.lost ? (outputs.lostTasks?.length ? outputs.lostTasks : [...listed]) : []).filter(
    (task) => !downloaded.has(task),
  );
  const earlier = parseRanges(record.lostTasks).filter((task) => !listed.has(task));
  const tasks = [...new Set([...earlier, ...reported, ...tasksOfFiles(record, vanished)])];
  if (!tasks.length) return { lostResults: undefined, lostTasks: undefined };
  const lostTasks = formatRanges(tasks.sort((a, b) => a - b));
  const said = [`Results of ${record.id}.${lostTasks} are lost.`, reported.length && outputs.lost, files];
  return { lostResults: said.filter(Boolean).join(' '), lostTasks };
}

/** Such as `5 files (2.0 GiB: a.pt, b.pt, c.pt and 2 more)`, with the largest named. */
export function nameFiles(files: Sized[]): string {
  const named = files.toSorted((a, b) => b.bytes - a.bytes).slice(0, NAMED_FILES);
  const size = formatBytes(sizeOf(files));
  if (files.length === 1) return `${named[0]?.path} (${size})`;
  const more = files.length > named.length ? ` and ${files.length - named.length} more` : '';
  return `${countOf(files.length, 'file')} (${size}: ${named.map(({ path }) => path).join(', ')}${more})`;
}

export function sizeOf(files: Sized[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}
