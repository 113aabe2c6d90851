import { createHash } from 'node:crypto';
import type { Run } from '../../../model/run.ts';
import { taskRuns } from '../../../model/tasks.ts';
import { inTurns } from '../../../system/turns.ts';
import type { Outputs } from '../../backend.ts';
import { joinOutputs, LOG_NAME, type Part, type Readers, taskLogPath, taskOutputPath } from '../../outputs/tree.ts';
import type { Store } from '../store.ts';

const AT_ONCE = 8;

/** Where each task has its own pod and nothing else, its log and outputs are opened by themselves. */
export async function openEachTask(store: Store, sweep: Run, tasks: number[], signal?: AbortSignal): Promise<Outputs> {
  const recordOf = taskRuns(sweep);
  const parts = await inTurns(tasks, AT_ONCE, async (task): Promise<Part[]> => {
    const record = recordOf(task);
    const outputs = await store.openOutputs(record, signal);
    let bytes = 0;
    for await (const chunk of store.readLog(record, 0, signal)) bytes += chunk.length;
    const modifiedSeconds = Math.floor(Date.now() / 1000);
    const file = { path: LOG_NAME, isLink: false, bytes, mode: 0o644, modifiedSeconds, stamp: String(bytes) };
    const log = { files: [file], ...logReaders(store, record) };
    const label = `Task ${task}`;
    return [
      { label, task, outputs, place: (path) => taskOutputPath(task, path) },
      { label, task, outputs: { ...log, written: async () => ({ ...log, gaps: [] }) }, place: () => taskLogPath(task) },
    ];
  });
  return joinOutputs(parts.flat());
}

/** The log is on this machine already, in the copy of the pod's. */
function logReaders(store: Store, task: Run): Readers {
  return {
    readSmall: async () => new Map(),
    async *readLarge(_file, offset, signal) {
      const hash = createHash('sha256');
      let at = 0;
      for await (const chunk of store.readLog(task, 0, signal)) {
        hash.update(chunk);
        if (at + chunk.length > offset) yield { data: chunk.subarray(Math.max(0, offset - at)) };
        at += chunk.length;
      }
      yield { digest: hash.digest('hex') };
    },
  };
}
