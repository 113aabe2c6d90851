import { selfAndParents } from '../../../text/paths.ts';
import type { Outputs } from '../../backend.ts';
import { joinOutputs } from '../../outputs/tree.ts';

/**
 * Several folders' outputs as one tree, as a shared disk would have it. A name that an earlier one has goes under the
 * folder's own `name`, such as `rank-1/`.
 */
export function mergeOutputs(parts: { name: string; outputs: Outputs }[]): Outputs {
  const [files, folders] = [new Set<string>(), new Set<string>()];
  const isTaken = (path: string): boolean => folders.has(path) || selfAndParents(path).some((part) => files.has(part));
  return joinOutputs(
    parts.map(({ name, outputs }) => {
      const places = new Map<string, string>();
      const place = (own: string): string => {
        let path = places.get(own);
        if (path !== undefined) return path;
        path = own;
        for (let tries = 0; isTaken(path); tries++) path = `${name}${tries ? `.${tries}` : ''}/${own}`;
        files.add(path);
        for (const parent of selfAndParents(path).slice(1)) folders.add(parent);
        places.set(own, path);
        return path;
      };
      return {
        outputs,
        label: name.replace(/^(\w)(\w*)-/, (_, first, rest) => `${first.toUpperCase()}${rest} `),
        place,
      };
    }),
  );
}
