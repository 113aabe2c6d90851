import { expandingWord, variablesIn } from '../../job/shell-words.ts';
import { ask } from '../../transport/shell.ts';
import { type Root, rootScript } from './root.ts';

/** A path that names a variable which is not set is missing too. */
export async function missingPathsOn(root: Root, paths: string[], signal?: AbortSignal): Promise<string[]> {
  const tests = paths.map(
    (path, index) =>
      `(need_variables ${variablesIn(path).join(' ')}; [ -e ${expandingWord(path)} ]) 2>/dev/null || mark missing ${index}\n`,
  );
  const script = `${rootScript(root, { placement: { nativeId: '', root: '/' } }, {})}${tests.join('')}`;
  const reply = await ask(await root.shell(), { script, signal });
  return reply.flatMap(({ name, words }) => (name === 'missing' && paths[Number(words[0])]) || []);
}
