import { cancel, type GcOptions, gc, list, why } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { headline, jobTable } from '../render.ts';
import { explanationText } from '../render-why.ts';
import type { Session } from '../session.ts';

export async function lsCommand({ terminal, options }: Session, all: boolean): Promise<void> {
  const jobs = await list({ ...options, all });
  terminal.result(jobs, () => (jobs.length ? jobTable(jobs, terminal.out) : ''));
  if (!jobs.length && !terminal.json) terminal.say('No jobs yet. Try: sortie run -- echo hello');
  for (const cause of new Set(jobs.flatMap((job) => job.staleBecause ?? [])))
    terminal.say(`Stale: ${cause}`, terminal.err.yellow);
}

export async function whyCommand({ terminal, options }: Session, id: string | undefined): Promise<void> {
  const explanation = await why(id, options);
  terminal.result(explanation, () => explanationText(explanation, terminal.out));
}

export async function cancelCommand({ terminal, options }: Session, ids: string[]): Promise<void> {
  const jobs = await cancel(ids, options);
  for (const job of jobs) {
    const remark =
      job.exitCode === null ? ' It has been told to stop.' : job.state === 'cancelled' ? '' : ' It was over already.';
    terminal.say(headline(job) + remark);
  }
  terminal.result(jobs);
}

export async function gcCommand({ terminal, options }: Session, choice: GcOptions): Promise<number> {
  const result = await gc({ ...options, ...choice });
  const verb = choice.dryRun ? 'Would remove' : 'Removed';
  for (const { id, cluster } of result.removed) terminal.say(`${verb} ${id} from ${cluster}.`);
  for (const { id, cluster, why, fetch, force } of result.kept) {
    terminal.say(`Kept ${id} on ${cluster}: ${why}.`, terminal.err.yellow);
    if (fetch) terminal.say(`  To fetch: ${fetch}`);
    if (force) terminal.say(`  To remove it all the same: ${force}`);
  }
  for (const { error } of result.failed) terminal.say(error, terminal.err.red);
  const snapshots = result.localBytes ? `, and ${formatBytes(result.localBytes)} of snapshots on this machine` : '';
  terminal.say(`${verb} ${countOf(new Set(result.removed.map(({ id }) => id)).size, 'job')}${snapshots}.`);
  terminal.result(result);
  return result.failed.length ? EXIT.failure : 0;
}
