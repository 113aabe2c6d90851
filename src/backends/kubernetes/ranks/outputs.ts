import type { OutputFile, Outputs } from '../../backend.ts';

/** The ranks' outputs as one tree, as a shared disk would have it. A name that a lower rank has goes under `rank-N/`. */
export function mergeOutputs(parts: Outputs[]): Outputs {
  const origins = new Map<string, { part: Outputs; file: OutputFile }>();
  const folders = new Set<string>();
  const isTaken = (path: string): boolean =>
    origins.has(path) || folders.has(path) || parentsOf(path).some((parent) => origins.has(parent));
  for (const [rank, part] of parts.entries()) {
    for (const file of part.files) {
      let { path } = file;
      for (let tries = 0; isTaken(path); tries++) path = `rank-${rank}${tries ? `.${tries}` : ''}/${file.path}`;
      origins.set(path, { part, file });
      for (const parent of parentsOf(path)) folders.add(parent);
    }
  }
  const originOf = ({ path }: OutputFile) => origins.get(path) as { part: Outputs; file: OutputFile };
  const lost = parts.flatMap(({ lost }, rank) => (lost ? [`Rank ${rank}: ${lost}`] : []));
  return {
    files: [...origins].map(([path, { file }]) => ({ ...file, path })),
    lost: lost.join('\n') || undefined,
    async readSmall(files, signal) {
      const contents = new Map<string, Buffer>();
      for (const part of new Set(files.map((file) => originOf(file).part))) {
        const here = files.filter((file) => originOf(file).part === part);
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

function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
