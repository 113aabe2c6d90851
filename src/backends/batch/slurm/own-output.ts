import type { BatchScript } from '../../../model/spec.ts';

const FIELD = /%\d*[A-Za-z]/;

/**
 * Whether a script must write straight to the file of this pattern, as it reads that file and must find its last line there.
 * The log then follows the file, so the file must be the job's alone, and nothing may truncate it through /dev/stderr.
 */
export function readsOwnOutput({ text }: BatchScript, pattern: string, isSweep: boolean): boolean {
  const body = text.replace(/^\s*#.*/gm, '');
  const isOwn = /%\d*[jJ]/.test(pattern) || (isSweep ? /%\d*A.*%\d*a/.test(pattern) : !pattern.startsWith('/'));
  if (!isOwn || /\/dev\/(std(out|err)|fd\/[12])\b/.test(body)) return false;
  const pieces = pattern.slice(pattern.lastIndexOf('/') + 1).split(FIELD);
  const name = new RegExp(pieces.map((piece) => piece.replace(/\W/g, '\\$&')).join('\\S{1,80}'));
  return /\bStd(Out|Err)\b/.test(body) || (pieces.some(Boolean) && name.test(body));
}
