import { createReadStream } from 'node:fs';
import type { RunRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { isLogDownloaded } from '../results/fetch.ts';
import { logPathOf } from '../results/output-dir.ts';

const BYTES = 16_384;

/** The last lines of a finished job's log, from its downloaded copy if that is whole. */
export async function logTail(context: Context, record: RunRecord): Promise<string[]> {
  const isDownloaded = isLogDownloaded(record);
  if (!isDownloaded && (record.removed || !record.placement)) return [];
  const start = Math.max(0, ((isDownloaded ? record.logHomeBytes : record.status.logBytes) ?? 0) - BYTES);
  const chunks: AsyncIterable<Buffer> = isDownloaded
    ? createReadStream(logPathOf(record), { start })
    : (await context.backend(record.cluster)).files.readLog(record, start, context.signal);
  let tail = Buffer.alloc(0);
  let end = start;
  for await (const chunk of chunks) {
    tail = Buffer.concat([tail, chunk]).subarray(-BYTES);
    end += chunk.length;
  }
  return lastLines(tail.toString(), end > tail.length);
}

/** Of a line that a progress bar has drawn many times, only the last drawing counts. */
function lastLines(text: string, startsMidLine: boolean): string[] {
  const lines = text
    .split('\n')
    .map((line) => line.split('\r').findLast((drawing) => drawing.trim()) ?? '')
    .filter(Boolean);
  return lines.slice(startsMidLine && lines.length > 1 ? 1 : 0);
}
