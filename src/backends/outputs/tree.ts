import { inTurns } from '../../system/turns.ts';
import { groupBy } from '../../text/groups.ts';
import type { OutputFile, Outputs, Written } from '../backend.ts';

export const LOG_NAME = 'sortie.log';
/** In the target of a copy, or an `output_dir`: where files stay until they are verified, as a rename needs one disk. */
export const PARTIAL_FOLDER = '.sortie-partial';

export type Readers = Pick<Outputs, 'readSmall' | 'readLarge' | 'readDigests'>;
export type Tree = Readers & Pick<Outputs, 'files'>;

/** Where a file of a joined tree really is. */
export interface Origin {
  part: Readers;
  file: OutputFile;
}

/** One of several that `joinOutputs` makes into one. */
export interface Part {
  outputs: Outputs;
  /** For messages, such as `Rank 1`. */
  label: string;
  /** The task of a sweep that it belongs to. */
  task?: number;
  /** A file's path in the joined tree. It must give the same answer whenever it is asked. */
  place(path: string): string;
}

const PARTS_AT_ONCE = 8;

/** Several jobs' outputs as one job's. Its listing of all that was written is complete only if each of theirs is. */
export function joinOutputs(parts: Part[]): Outputs {
  const join = (trees: Tree[]): Tree =>
    joinedTree(
      new Map(
        trees.flatMap((part, at) =>
          part.files.map((file): [string, Origin] => [(parts[at] as Part).place(file.path), { part, file }]),
        ),
      ),
    );
  const gapsOf = (trees: { gaps?: string[] }[]): string[] =>
    trees.flatMap(({ gaps = [] }, at) => gaps.map((gap) => `${parts[at]?.label}: ${gap}`));
  const lost = parts.filter(({ outputs }) => outputs.lost);
  const all = parts.map(({ outputs }) => outputs);
  return {
    ...join(all),
    gaps: gapsOf(all),
    lost: lost.map(({ label, outputs }) => `${label}: ${outputs.lost}`).join('\n') || undefined,
    lostTasks: lost.flatMap(({ task }) => task ?? []),
    async written(signal) {
      const trees = await inTurns(all, PARTS_AT_ONCE, (outputs) => writtenOf(outputs, signal));
      return { ...join(trees), gaps: gapsOf(trees) };
    },
  };
}

/** All that a job wrote, or where its cluster cannot tell, its outputs and word of that. */
export async function writtenOf(outputs: Outputs, signal?: AbortSignal): Promise<Written> {
  return outputs.written?.(signal) ?? { ...outputs, gaps: ['its cluster cannot list all that it wrote'] };
}

/** Files from several places, or under other names. */
export function joinedTree(origins: Map<string, Origin>): Outputs {
  const originOf = (file: OutputFile): Origin => {
    const origin = origins.get(file.path) as Origin;
    return { part: origin.part, file: { ...file, path: origin.file.path } };
  };
  async function fromEachPart<T>(
    files: OutputFile[],
    read: (part: Readers, own: OutputFile[]) => Promise<Map<string, T>> | undefined,
  ): Promise<Map<string, T>> {
    const results = new Map<string, T>();
    for (const [part, here] of groupBy(files, (file) => originOf(file).part)) {
      const own = new Map(here.map((file) => [file.path, originOf(file).file]));
      const found = await read(part, [...own.values()]);
      for (const [path, file] of own) if (found?.has(file.path)) results.set(path, found.get(file.path) as T);
    }
    return results;
  }
  return {
    files: [...origins].map(([path, { file }]) => ({
      ...file,
      path,
      shrunkTo: file.shrunkTo && { ...file.shrunkTo, path },
    })),
    readSmall: (files, signal) =>
      fromEachPart(files, async (part, own) => {
        const contents = await part.readSmall(own, signal);
        // Two parts may lead to one reader, whose next call reuses its memory.
        const isOnlyPart = own.length === files.length;
        return isOnlyPart ? contents : new Map([...contents].map(([path, content]) => [path, Buffer.from(content)]));
      }),
    readDigests: (files, signal) => fromEachPart(files, (part, own) => part.readDigests?.(own, signal)),
    readLarge: (file, offset, signal) => originOf(file).part.readLarge(originOf(file).file, offset, signal),
  };
}

export function taskLogPath(task: number): string {
  return `${task}/${LOG_NAME}`;
}

/** What the task itself calls `sortie.log` gets a number, as a single job's does. */
export function taskOutputPath(task: number, path: string): string {
  return `${task}/${path.replace(/^sortie\.log(?=(\.2)*(\/|$))/, '$&.2')}`;
}
