import type { Outputs } from '../../backend.ts';
import { joinedTree, type Origin } from '../../outputs/tree.ts';

/** The ranks' outputs as one tree, as a shared disk would have it. A name that a lower rank has goes under `rank-N/`. */
export function mergeOutputs(parts: Outputs[]): Outputs {
  const origins = new Map<string, Origin>();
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
  return joinedTree(
    origins,
    parts.flatMap(({ lost }, rank) => (lost ? [`Rank ${rank}: ${lost}`] : [])),
  );
}

function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
