import { closeSync, constants, createReadStream, openSync, statSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LOG_NAME } from '../../backends/outputs/tree.ts';
import type { JobRecord } from '../../job/record.ts';
import { unlessMissing } from '../../system/files.ts';
import type { LogSink } from '../follow.ts';
import { flush } from './flush.ts';
import { makeOutputDir, outputDirOf } from './output-dir.ts';

export type OnLog = (chunk: Buffer) => void | Promise<void>;

export function logCopyBytes(record: JobRecord): number | undefined {
  return unlessMissing(() => statSync(join(outputDirOf(record), LOG_NAME)).size);
}

export async function flushLogCopy(record: JobRecord): Promise<void> {
  const dir = outputDirOf(record);
  if (logCopyBytes(record) !== undefined)
    await flush(record.spec.outputDir ? dirname(dir) : record.project, [{ path: join(dir, LOG_NAME) }]);
}

export async function replayLogCopy(record: JobRecord, bytes: number, onLog: OnLog, start = 0): Promise<void> {
  if (bytes <= start) return;
  for await (const chunk of createReadStream(join(outputDirOf(record), LOG_NAME), { start, end: bytes - 1 }))
    await onLog(chunk);
}

/**
 * Lets `work` extend `sortie.log`. `onLog` sees the log from its start.
 * Every byte goes to its own offset, so two processes that follow one job cannot double a line.
 */
export async function withLogCopy<T>(
  record: JobRecord,
  onLog: OnLog | undefined,
  work: (sink: LogSink) => Promise<T>,
): Promise<T> {
  const descriptor = openSync(join(makeOutputDir(record), LOG_NAME), constants.O_WRONLY | constants.O_CREAT);
  const sink = {
    offset: logCopyBytes(record) ?? 0,
    async write(chunk: Buffer): Promise<void> {
      for (let written = 0; written < chunk.length; ) {
        written += writeSync(descriptor, chunk, written, chunk.length - written, sink.offset + written);
      }
      sink.offset += chunk.length;
      await onLog?.(chunk);
    },
  };
  try {
    if (onLog) await replayLogCopy(record, sink.offset, onLog);
    return await work(sink);
  } finally {
    closeSync(descriptor);
  }
}
