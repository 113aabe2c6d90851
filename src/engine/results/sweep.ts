import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Backend, OutputFile } from '../../backends/backend.ts';
import { LOG_LOSS } from '../../backends/log-loss.ts';
import { taskLogPath } from '../../backends/outputs/tree.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { taskStatuses, tasksWhere } from '../../model/tasks.ts';
import { formatRanges, parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';
import { poll } from '../poll.ts';
import { openOutputs } from './choose.ts';
import type { OnLog } from './log-copy.ts';
import { outputDirOf } from './output-dir.ts';

const BATCH_BYTES = 4 * 1024 ** 2;

/** Yields the sweep whenever tasks have ended, with those tasks, until all have. */
export async function* endedTasks(
  context: Context,
  start: RunRecord,
  onChange: (record: RunRecord) => void,
): AsyncGenerator<{ sweep: RunRecord; tasks: number[] }, void> {
  const told = new Set<number>();
  let last: string | undefined;
  const read = (): RunRecord[] => [context.ledger.reread(start)];
  // What is known already is told before any query.
  for await (const [sweep = start] of poll(context, read, { freshness: () => (last ? 'interval' : undefined) })) {
    const news = JSON.stringify([sweep.status.state, sweep.status.detail, sweep.staleBecause]);
    if (news !== last) onChange(sweep);
    last = news;
    const tasks = tasksWhere(sweep, ({ state }, task) => isFinal(state) && !told.has(task));
    for (const task of tasks) told.add(task);
    const statuses = taskStatuses(sweep);
    const cut = tasks.filter((task) => statuses.get(task)?.isLogCut);
    if (cut.length) context.note(`${sweep.id}.${formatRanges(cut)}: ${LOG_LOSS}`);
    if (tasks.length) yield { sweep, tasks };
    if (isFinal(sweep.status.state)) return;
  }
}

/** Gives these tasks' logs, one after the other, with the task's index before each line. */
export async function readTaskLogs(
  context: Context,
  backend: Backend,
  sweep: RunRecord,
  tasks: number[],
  onLog: OnLog,
): Promise<void> {
  const pathOf = (task: number): string => join(outputDirOf(sweep), taskLogPath(task));
  const collected = new Set(parseRanges(sweep.collectedTasks));
  const isDownloaded = (task: number): boolean =>
    (collected.has(task) || Boolean(sweep.removed)) && existsSync(pathOf(task));
  const away = sweep.removed ? [] : tasks.filter((task) => !isDownloaded(task));
  const outputs = await openOutputs(context, backend, sweep, { tasks: away, onlyLogs: true });
  const files = new Map(outputs.files.map((file) => [file.path, file]));
  const remote = away.flatMap((task) => files.get(taskLogPath(task)) ?? []);
  const positions = new Map(remote.map((file, index) => [file, index]));

  let batch = { end: 0, contents: new Map<string, Buffer>() };
  async function* readRemote(file: OutputFile): AsyncGenerator<Buffer, void> {
    const at = positions.get(file) as number;
    if (at >= batch.end && file.bytes <= BATCH_BYTES) {
      let end = at;
      for (let bytes = 0; bytes + (remote[end]?.bytes ?? Number.POSITIVE_INFINITY) <= BATCH_BYTES; end++)
        bytes += (remote[end] as OutputFile).bytes;
      batch = { end, contents: await outputs.readSmall(remote.slice(at, end), context.signal) };
    }
    const content = batch.contents.get(file.path);
    if (content) yield content;
    else for await (const piece of outputs.readLarge(file, 0, context.signal)) if ('data' in piece) yield piece.data;
  }
  for (const task of tasks) {
    const file = files.get(taskLogPath(task));
    if (file || isDownloaded(task))
      await labelled(task, file ? readRemote(file) : createReadStream(pathOf(task)), onLog);
  }
}

async function labelled(task: number, chunks: AsyncIterable<Buffer>, onLog: OnLog): Promise<void> {
  let isAtStart = true;
  for await (const chunk of chunks) {
    if (!chunk.length) continue;
    const text = chunk.toString('latin1').replace(/\n(?!$)/g, `\n${task}: `);
    await onLog(Buffer.from(isAtStart ? `${task}: ${text}` : text, 'latin1'));
    isAtStart = chunk.at(-1) === 0x0a;
  }
  if (!isAtStart) await onLog(Buffer.from('\n'));
}
