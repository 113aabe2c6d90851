import type { OutputFile, Outputs } from '../backend.ts';

export const LOG_NAME = 'sortie.log';
/** In the target of a copy, or an `output_dir`: where files stay until they are verified, as a rename needs one disk. */
export const PARTIAL_FOLDER = '.sortie-partial';

export type Readers = Pick<Outputs, 'readSmall' | 'readLarge'>;

/** Where a file of a joined tree really is. */
export interface Origin {
  part: Readers;
  file: OutputFile;
}

/** Files from several places, or under other names, as one job's outputs. */
export function joinedTree(origins: Map<string, Origin>, lost: string[] = []): Outputs {
  const originOf = ({ path }: OutputFile) => origins.get(path) as Origin;
  return {
    files: [...origins].map(([path, { file }]) => ({ ...file, path })),
    lost: lost.join('\n') || undefined,
    async readSmall(files, signal) {
      const byPart = new Map<Readers, OutputFile[]>();
      for (const file of files)
        if (!byPart.get(originOf(file).part)?.push(file)) byPart.set(originOf(file).part, [file]);
      const contents = new Map<string, Buffer>();
      for (const [part, here] of byPart) {
        const read = await part.readSmall(
          here.map((file) => originOf(file).file),
          signal,
        );
        for (const file of here) {
          const content = read.get(originOf(file).file.path);
          if (content) contents.set(file.path, content);
        }
      }
      return contents;
    },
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
