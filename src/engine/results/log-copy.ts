import {
  closeSync,
  constants,
  copyFileSync,
  createReadStream,
  lstatSync,
  openSync,
  renameSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { RunRecord } from '../../model/record.ts';
import { removeIfAny, temporaryBeside, unlessMissing } from '../../system/files.ts';
import type { LogSink } from '../follow.ts';
import { flush } from './flush.ts';
import { logNameOf, logPathOf, makeOutputDir, outputDirOf } from './output-dir.ts';

export type OnLog = (chunk: Buffer) => void | Promise<void>;

export function logCopyBytes(record: RunRecord): number | undefined {
  return unlessMissing(() => statSync(logPathOf(record)).size);
}

export async function flushLogCopy(record: RunRecord): Promise<void> {
  const dir = outputDirOf(record);
  if (logCopyBytes(record) !== undefined)
    await flush(record.spec.outputDir ? dirname(dir) : record.project, [{ path: logPathOf(record) }]);
}

/** Gives a finished job's log the name that `autoPull` asks for. It is a copy, so the user may edit or move it. */
export async function publishLog(record: RunRecord): Promise<void> {
  if (!record.spec.autoPull || logCopyBytes(record) === undefined) return;
  const path = join(outputDirOf(record), record.spec.autoPull.logName);
  if (lstatSync(path, { throwIfNoEntry: false })) return;
  const draft = temporaryBeside(path);
  try {
    copyFileSync(logPathOf(record), draft, constants.COPYFILE_FICLONE);
    await flush(outputDirOf(record), [{ path: draft }]);
    renameSync(draft, path);
  } finally {
    removeIfAny(draft);
  }
}

export async function replayLogCopy(record: RunRecord, bytes: number, onLog: OnLog, start = 0): Promise<void> {
  if (bytes <= start) return;
  for await (const chunk of createReadStream(logPathOf(record), { start, end: bytes - 1 })) await onLog(chunk);
}

/**
 * Lets `work` extend `sortie.log`. `onLog` sees the log from its start.
 * Every byte goes to its own offset, so two processes that follow one job cannot double a line.
 */
export async function withLogCopy<T>(
  record: RunRecord,
  onLog: OnLog | undefined,
  work: (sink: LogSink) => Promise<T>,
): Promise<T> {
  const descriptor = openSync(join(makeOutputDir(record), logNameOf(record)), constants.O_WRONLY | constants.O_CREAT);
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
