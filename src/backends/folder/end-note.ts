import { hostname } from 'node:os';
import { endNoteText } from '../../model/end-note.ts';
import type { Run } from '../../model/run.ts';
import { quote } from '../../text/shell-words.ts';
import { sectionNamed } from '../../transport/shell.ts';
import { askRoot, type Root, rootScript } from './root.ts';

/** A job's end note is the second line of its claim, which outlasts its folder by months. */

/** A line of shell, for just before the folder is removed. A job that never started has no claim yet. */
export function writeEndNote(job: Run): string {
  const claim = `"$root/claims/${job.id}"`;
  const owner = quote(job.placement?.nativeId ?? '');
  const lines = `[ -s ${claim} ] || echo ${owner}; printf '%s\\n' ${quote(endNoteText(job, hostname()))}`;
  return `[ ! -d "$root/jobs/${job.id}" ] || { { ${lines}; } >>${claim}; } 2>/dev/null\n`;
}

export async function readEndNote(root: Root, job: Run, signal?: AbortSignal): Promise<string | undefined> {
  const read = '[ -d "$root/jobs/$id" ] || { mark note && sed -n 2p "$root/claims/$id"; } 2>/dev/null\nexit 0';
  const reply = await askRoot(root, `${rootScript(root, job, { id: job.id })}open_root\n${read}`, signal);
  return sectionNamed(reply, 'note')?.text;
}
