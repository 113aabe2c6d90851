import { ownNameOf } from '../../../model/native-name.ts';
import type { Run } from '../../../model/run.ts';
import { isSweep } from '../../../model/tasks.ts';
import { assignments, quote } from '../../../text/shell-words.ts';
import { compact, type Section } from '../../../transport/shell.ts';
import { rootWord } from '../../folder/root.ts';
import type { Listing } from '../dialect.ts';
import functions from './queue.sh?raw';
import { ENDED_STATES, HISTORY_FIELDS, parseHistory, parseQueue, QUEUE_FIELDS } from './states.ts';

/** The site of a job on the login node's own cluster. */
const OWN_SITE = '-';
const DAY_MS = 86_400_000;
/** The exit status of `timeout`. */
const TIMED_OUT = '124';

export function queueScript(jobs: Run[]): string {
  const oldest = Math.min(...jobs.map(({ submittedAt }) => Date.parse(submittedAt)));
  const days = Math.ceil((Date.now() - oldest) / DAY_MS) + 1;
  const siteOf = (job: Run): string => quote(job.placement?.site ?? OWN_SITE);
  const line = (job: Run): string =>
    `"$1" ${siteOf(job)} ${rootWord(job)} ${job.id} ${ownNameOf(job.spec) ? quote(job.placement?.nativeId ?? '') : ''}\n`;
  return [
    assignments({ queue_fields: QUEUE_FIELDS, history_fields: HISTORY_FIELDS, ended_states: ENDED_STATES, days }),
    compact(functions),
    `for_each_job() {\n:\n${jobs.map((job) => (isSweep(job) ? '' : line(job))).join('')}}\n`,
    ...[...new Set(jobs.map(siteOf))].map((site) => `ask_slurm ${site}\n`),
  ].join('');
}

/** The controller's rows come before those of accounting, and so win. */
export function readQueue(reply: Section[], site = OWN_SITE): Listing {
  const [queue, complaint, history, failure] = ['queue', 'complaint', 'history', 'nohistory'].map((name) =>
    reply.find((section) => section.name === name && section.words[0] === site),
  );
  if (!queue) return { rows: [], staleBecause: complaint?.text.trim() || 'squeue did not answer.' };
  const isDown = failure && (failure.words[1] === TIMED_OUT || /connect|timed out/i.test(history?.text ?? ''));
  const rows = [...parseQueue(queue.text), ...parseHistory(history?.text ?? '')];
  return { rows, historyOutage: isDown ? "Slurm's accounting does not answer." : undefined };
}
