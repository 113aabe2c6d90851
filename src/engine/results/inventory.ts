import { join } from 'node:path';
import type { OutputFile } from '../../backends/backend.ts';
import type { Tree } from '../../backends/outputs/tree.ts';
import { partId } from '../../model/id.ts';
import type { RunRecord } from '../../model/record.ts';
import { isArray } from '../../model/sweep.ts';
import { isSweep } from '../../model/tasks.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { readCache, removeIfAny, writeAtomically } from '../../system/files.ts';
import { textFromBytes } from '../../text/bytes.ts';
import { localDigest } from './digest.ts';
import type { OutputFolder } from './output-folder.ts';

/** One file that a job wrote in the project's copy in `folder`, which is a job's or a task's id. */
export interface InventoryEntry extends Pick<OutputFile, 'path' | 'bytes' | 'modifiedSeconds'> {
  folder: string;
  copy?: { path: string; digest: string };
  /** Of a link that has no copy, as it leads out of the folder. */
  target?: string;
}

/**
 * Notes all that a job wrote, and where each verified copy is, before its cluster lets go of it. The pull's journal
 * cannot tell that nothing else was written.
 */
export async function keepInventory(
  home: string,
  record: RunRecord,
  written: Tree,
  outputs: OutputFolder,
  signal: AbortSignal | undefined,
): Promise<void> {
  const files = written.files.filter(({ writtenAs }) => writtenAs !== undefined);
  // With no workspace, an empty listing may only mean that the pod has gone.
  if (!files.length && !keepsFiles(record.cluster)) return;
  const outward = files.filter((file) => outputs.isLeftOut(file));
  const targets = outward.length ? await written.readSmall(outward, signal) : new Map<string, Buffer>();
  const entries = files.map((file): InventoryEntry => {
    const { path, writtenAs = path, bytes, modifiedSeconds } = file;
    const isOfTask = isSweep(record) && !isArray(record.spec);
    const folder = isOfTask ? partId(record.id, path.slice(0, path.indexOf('/'))) : record.id;
    const [copy, target] = [outputs.copyOf(file), targets.get(path)];
    return {
      ...{ folder, path: writtenAs, bytes, modifiedSeconds },
      copy: copy && { path: copy.path, digest: copy.digest ?? localDigest(copy.path) ?? '' },
      target: target && textFromBytes(target),
    };
  });
  if (entries.every(({ copy, target }) => copy || target))
    writeAtomically(pathOf(home, record), JSON.stringify(entries));
  else dropInventory(home, record);
}

export function readInventory(home: string, record: RunRecord): InventoryEntry[] | undefined {
  return readCache<InventoryEntry[]>(pathOf(home, record));
}

export function dropInventory(home: string, record: RunRecord): void {
  removeIfAny(pathOf(home, record));
}

function pathOf(home: string, { id }: RunRecord): string {
  return join(home, 'inventories', `${id}.json`);
}
