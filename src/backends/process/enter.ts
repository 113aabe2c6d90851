import type { Run } from '../../model/run.ts';
import { quoteAll } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { type Root, rootScript } from '../folder/root.ts';
import escort from './escort.sh?raw';
import { PROCESS_FUNCTIONS } from './processes.ts';

/** Forked twice, so that the command has no child that it did not start. */
const START_ESCORT = `({\n${PROCESS_FUNCTIONS}${compact(escort)}escort "$root/jobs/$id"\n} </dev/null >/dev/null 2>&1 &)\n`;

/** A script that becomes this command, or a shell, inside the job. */
export function enterScript(root: Root, job: Run, rank: number, command: string[]): string {
  const call = `exec sh "$root/jobs/$id/enter.sh" "$root/jobs/$id" ${quoteAll([String(rank), ...command])}`;
  return rootScript(root, job, { id: job.id }) + (job.spec.gpus ? START_ESCORT : '') + call;
}
