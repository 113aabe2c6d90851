import { expandingWord, variablesIn } from '../../text/shell-words.ts';
import type { ResolvedPath } from '../backend.ts';
import { askRoot, expandedAssignment, type Root, rootlessScript } from './root.ts';

/** A path that names a variable which is not set is missing too. */
export async function missingPathsOn(root: Root, paths: string[], signal?: AbortSignal): Promise<string[]> {
  const tests = paths.map(
    (path, index) =>
      `(need_variables ${variablesIn(path).join(' ')}; [ -e ${expandingWord(path)} ]) 2>/dev/null || mark missing ${index}\n`,
  );
  const reply = await askRoot(root, rootlessScript(root) + tests.join(''), signal);
  return reply.flatMap(({ name, words }) => (name === 'missing' && paths[Number(words[0])]) || []);
}

export async function resolvePathsOn(
  root: Root,
  paths: string[],
  create: string[],
  signal?: AbortSignal,
): Promise<ResolvedPath[]> {
  const make = 'mkdir -p -- "$path" || exit\n';
  const tell =
    'mark expanded; printf %s "$path"; mark real; [ ! -e "$path" ] || printf %s "$(readlink -f -- "$path")"\n';
  const script = [
    `${rootlessScript(root)}cd\n`,
    ...create.map((path) => expandedAssignment('path', path) + make),
    ...paths.map((path) => expandedAssignment('path', path) + tell),
  ].join('');
  const reply = await askRoot(root, script, signal);
  return paths.map((_, index) => ({
    expanded: reply[2 * index]?.text ?? '',
    real: reply[2 * index + 1]?.text || null,
  }));
}
