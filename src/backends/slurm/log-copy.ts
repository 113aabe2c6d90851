import { posix } from 'node:path';
import { expandingWord, quote } from '../../job/shell-words.ts';
import type { JobSpec } from '../../job/spec.ts';

/** A shell word: where a copy of the log goes. As under sbatch, `SBATCH_OUTPUT` beats a script's `--output`. */
export function logCopyWord({ command, env, links, subfolder, name, nativeName = name }: JobSpec): string | undefined {
  const pattern = env.SBATCH_OUTPUT || (command.kind === 'script' && command.output);
  if (!pattern) return undefined;
  const path = posix.join(pattern.startsWith('/') ? '' : subfolder, pattern);
  const [link, target] = Object.entries(links).find(([link]) => path.startsWith(`${link}/`)) ?? [];
  if (!link || !target) return outputWord(pattern, nativeName);
  // The copy is opened before the links are made. Shells without the target's variables read this word too.
  const folder = `"$( (printf %s ${expandingWord(target)}) 2>/dev/null || echo /dev/null)"`;
  return folder + outputWord(path.slice(link.length), nativeName);
}

/** An `--output` pattern, as a shell word for the job to expand. */
function outputWord(pattern: string, name: string): string {
  const pieces = pattern.match(/%\d*.|[^%]+|%/gs) ?? [];
  const words = pieces.map((piece) => {
    const [, width, letter] = /^%(\d*)(.)$/s.exec(piece) ?? [];
    if (letter === 'j' || letter === 'A') return `"$(printf %0${Number(width) || 1}d "$SLURM_JOB_ID")"`;
    if (letter === 'u') return '"$(id -un)"';
    if (letter === 'N') return '"$SLURMD_NODENAME"';
    return quote(letter === 'x' ? name : letter === '%' ? '%' : piece);
  });
  return words.join('');
}
