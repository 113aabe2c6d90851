import { posix } from 'node:path';
import { quote } from '../../../text/shell-words.ts';
import { ask, compact, sectionNamed } from '../../../transport/shell.ts';
import type { Located } from '../../place.ts';
import { expandedAssignment, type Root, rootlessScript } from '../root.ts';
import script from './locate.sh?raw';

const KINDS = ['folder', 'file', 'missing'] as const;

/** `~` and `$NAME` expand there. A relative path starts from `start`, by default the user's home. */
export async function locate(root: Root, path: string, signal?: AbortSignal, start?: string): Promise<Located> {
  const shell = await root.shell();
  const settings = `${expandedAssignment('path', path)}start=${start ? quote(start) : '$HOME'}\n`;
  const reply = await ask(shell, { script: rootlessScript(root) + settings + compact(script), signal });
  const [found, real] = ['path', 'real'].map((name) => sectionNamed(reply, name));
  return {
    name: root.cluster,
    shell,
    // Not normalised, as `..` after a link leads elsewhere.
    path: (found?.text ?? '').replace(/(?<=[^/])\/+$/, ''),
    real: posix.resolve('/', real?.text ?? ''),
    kind: KINDS.find((kind) => kind === found?.words[0]) ?? 'other',
  };
}
