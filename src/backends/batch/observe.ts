import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { isSweep } from '../../model/tasks.ts';
import { lazy } from '../../text/lazy.ts';
import type { Observation } from '../backend.ts';
import { withSecretsRemoval } from '../folder/left-secrets.ts';
import { type Report, reportScript } from '../folder/reports.ts';
import { askRoot, expandedAssignment, rootScript, rootWord } from '../folder/root.ts';
import { type SchedulerView, verdict } from '../folder/verdict.ts';
import type { Answer } from './answers.ts';
import { cancelScript, cancelTwinsScript, dequeueScript } from './cancel.ts';
import type { Batch, Dialect, Owed } from './dialect.ts';
import { isOwed, whileOwed } from './owed-attempts.ts';
import { sendMore } from './submit.ts';
import { type Findings, weighing } from './weighing.ts';

export function judge({ root, dialect }: Batch, job: Run, report: Report, view: SchedulerView): Status {
  const said = dialect.loggedOutcome?.(report.schedulerLog);
  const logged = said === 'cancelled' && dialect.logsWarningAsCancel?.(job.spec) ? undefined : said;
  const mayRequeue = dialect.requeue?.mayRequeue(job.spec) ?? false;
  return verdict({ job, report, view, logged, mayRequeue, lagSeconds: root.lagSeconds, now: Date.now() });
}

/** `answers` are given just after owed attempts were submitted, by the id of the job or task. */
export async function observe(
  batch: Batch,
  jobs: Run[],
  signal?: AbortSignal,
  answers?: Map<string, Answer | undefined>,
): Promise<Observation[]> {
  const { root, dialect } = batch;
  const { twins, strays, spent }: Findings = { twins: new Map(), strays: new Set(), spent: new Map() };
  const weigh = weighing(dialect, await askRoot(root, observeScript(batch, jobs), signal), { twins, strays, spent });
  const once = (script: () => string) => lazy(() => askRoot(root, script(), signal).then(() => undefined));
  const cancelTwins = once(() => cancelTwinsScript(batch, twins));
  const cancelStrays = once(() => cancelScript(batch, [...strays]));
  const cancelSpent = once(() => dequeueScript(batch, spent));
  const observeOne = async (job: Run): Promise<Observation> => {
    const owed: Owed[] = [];
    const seen = await weigh(job, (part, report, view) => {
      const status = judge(batch, part, report, view);
      if (!report.claim || !isOwed(dialect, part, report, view, status)) return status;
      const amended = whileOwed(dialect, part, report, status, answers?.get(part.id));
      if (!answers && !isFinal(amended.state))
        owed.push({ job: part, attempts: status.attempt, nativeId: report.claim });
      return amended;
    });
    if (owed.length) {
      // What looks like a twin may be the next attempt, so that is judged only afterwards.
      twins.delete(job);
      return { ...seen, repair: { what: 'submit its next attempt', run: () => resubmit(batch, job, owed, signal) } };
    }
    // The cancel of a stray takes its twins too.
    if (strays.has(job)) return { ...seen, repair: { what: 'cancel an array that came late', run: cancelStrays } };
    if (twins.has(job)) return { ...seen, repair: { what: 'cancel a duplicate', run: cancelTwins } };
    return spent.has(job) ? { ...seen, repair: { what: 'cancel tasks that cannot start', run: cancelSpent } } : seen;
  };
  return withSecretsRemoval(root, jobs, await Promise.all(jobs.map(observeOne)), signal);
}

async function resubmit(batch: Batch, job: Run, owed: Owed[], signal: AbortSignal | undefined): Promise<Observation> {
  const { isRemote } = await batch.root.shell();
  const answers = new Map<string, Answer | undefined>();
  for (const each of owed) {
    const steps = ({ requeue }: Dialect): string => requeue?.nextAttemptScript(each, isRemote) ?? '';
    answers.set(each.job.id, (await sendMore(batch, each.job, steps, signal)).answer);
  }
  const [{ repair, ...seen }] = (await observe(batch, [job], signal, answers)) as [Observation];
  await repair?.run();
  return seen;
}

/** The queue first, and then the files: a job that has left the queue has written all that it will. */
function observeScript({ root, dialect }: Batch, jobs: Run[]): string {
  const sweeps = jobs.filter(isSweep);
  return [
    rootScript(root, jobs[0], {}),
    dialect.prelude,
    sweeps.some(({ placement }) => !placement?.root) ? `${expandedAssignment('root', root.template)}open_root\n` : '',
    // Before the queue: a task of an array that was accepted in between would seem to have gone.
    ...sweeps.map((job) => `mark arrays ${job.id}\ncat ${rootWord(job)}/jobs/${job.id}/arrays 2>/dev/null\n`),
    dialect.queueScript(jobs),
    reportScript(root, jobs),
  ].join('');
}
