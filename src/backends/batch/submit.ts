import { SortieError } from '../../errors.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Placement, Run, Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { isSent, openSentTasks, positionsToSend, sweepIdOf } from '../../model/tasks.ts';
import { parseRanges } from '../../text/ranges.ts';
import { assignments } from '../../text/shell-words.ts';
import { ask, compact, type Section, sectionNamed } from '../../transport/shell.ts';
import { Unconfirmed } from '../backend.ts';
import { askRoot, expandedAssignment, rootScript } from '../folder/root.ts';
import { SUBMIT_PATIENCE_MS, sendJob } from '../folder/send.ts';
import { WITHDRAWN } from '../folder/verdict.ts';
import { type Answer, otherSite, readAnswer } from './answers.ts';
import { isCutIntoArrays, joinArrays, recordedArrays } from './arrays.ts';
import { cancelFunctions } from './cancel.ts';
import type { Batch, Dialect } from './dialect.ts';
import { convertImage } from './images.ts';
import submitOne from './submit.sh?raw';
import submitArrays from './submit-arrays.sh?raw';
import { dequeue } from './take-back.ts';

/** A job must not run without the login's environment. A query can do without. */
const NEED_LOGIN = `[ -n "$login\${is_here-}" ] || fail "a login of \${SHELL-} did not get to the end of its start-up files." "See that they neither exit nor wait, when there is no terminal."\n`;

type Offered = { reply: Section[]; answer?: Answer; hint?: string };

export async function submit(batch: Batch, job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement> {
  const { cluster, dialect } = batch;
  await convertImage(batch, job, watcher);
  const { reply, answer, hint } = await offer(dialect, job, async (wording) => {
    const { files, before, sending } = wording.render(job);
    const steps = isCutIntoArrays(job.spec) ? arraysScript(job, false) : compact(submitOne);
    const delivery = { job, secrets, files, before: preamble(batch) + before, after: sending + steps };
    return (await sendJob(batch.root, delivery, watcher)).reply;
  });
  const root = sectionNamed(reply, 'root')?.text;
  const owner = sectionNamed(reply, 'owner')?.words[0];
  if (owner === WITHDRAWN) throw new SortieError('rejected', `${job.id} was withdrawn while it was being sent.`);
  if (owner) return { nativeId: owner, root };
  if (answer?.kind === 'accepted')
    for (const note of [...(dialect.warningsIn?.(reply) ?? []), ...answer.messages]) watcher.onNote?.(note);
  const arrays = recordedArrays(reply, job.id);
  if (arrays[0]) {
    const site = otherSite(reply, /;(\S+)/.exec(sectionNamed(reply, 'arrays')?.text ?? '')?.[1]);
    return { nativeId: arrays[0].nativeId, root, site, arrays, unsentBecause: whyUnsent(dialect, answer) };
  }
  if (!answer) throw new Unconfirmed(`${cluster.name}: ${dialect.submitCommand} has not answered yet.`);
  if (answer.kind === 'accepted') return { nativeId: answer.nativeId, root, site: answer.site };
  if (answer.kind === 'unclear') throw new Unconfirmed(`${cluster.name}: ${answer.message}`);
  throw new SortieError('rejected', `${cluster.name} refused the job:\n${answer.message}`, hint);
}

export async function sendRest(batch: Batch, sweep: Run, signal?: AbortSignal): Promise<Placement> {
  const steps = arraysScript(sweep, openSentTasks(sweep) > 0);
  const { reply, answer } = await sendMore(batch, sweep, (wording) => wording.render(sweep).sending + steps, signal);
  const placement = sweep.placement as Placement;
  const arrays = joinArrays(recordedArrays(reply, sweep.id), placement.arrays);
  const sent = { ...sweep, placement: { ...placement, arrays, unsentBecause: whyUnsent(batch.dialect, answer) } };
  // An array has no gaps, so it may hold tasks that were taken back while they were unsent.
  const spent = parseRanges(sweep.takenBack).filter((task) => !isSent(sweep, task));
  await dequeue(batch, sent, spent, signal);
  return sent.placement;
}

/** Submits more of a job whose folder is in place. */
export function sendMore(
  batch: Batch,
  job: Run,
  steps: (wording: Dialect) => string,
  signal?: AbortSignal,
): Promise<Offered> {
  const locate = `${rootScript(batch.root, job, { id: sweepIdOf(job.id) })}need_root\ndir=$root/jobs/$id\n`;
  return offer(batch.dialect, job, async (wording) => {
    const script = locate + preamble(batch) + steps(wording);
    return ask(await batch.root.shell(), { script, signal, patienceMs: SUBMIT_PATIENCE_MS });
  });
}

export async function objections(batch: Batch, job: Submission, signal?: AbortSignal): Promise<string[] | undefined> {
  const { cluster, root, dialect } = batch;
  if (!dialect.dryRunScript) return undefined;
  const locate = `${rootScript(root, undefined, {})}open_root\n${dialect.prelude}${expandedAssignment('submit_dir', cluster.submitDir)}`;
  const call = `cd "\${submit_dir:-.}" || exit\nmark messages\nsend 2>&1\nmark answer "$?"`;
  const { answer } = await offer(dialect, job, (wording) =>
    askRoot(root, locate + wording.dryRunScript?.(job) + call, signal),
  );
  if (!answer || answer.kind === 'accepted' || !answer.hasFailed) return [];
  if (answer.setback && answer.setback !== 'limit')
    throw new SortieError('cluster', `${cluster.name}: ${answer.message}`);
  return [`${cluster.name} would refuse the job: ${answer.message}`];
}

/** Calls `send`, and after a refusal again, if the dialect has another wording. */
async function offer(
  dialect: Dialect,
  job: Submission,
  send: (wording: Dialect) => Promise<Section[]>,
): Promise<Offered> {
  const reply = await send(dialect);
  const answer = readAnswer(dialect, reply);
  const remedy = answer?.kind === 'refused' ? await dialect.remedy?.(job, answer.message) : undefined;
  return remedy?.dialect ? offer(remedy.dialect, job, send) : { reply, answer, hint: remedy?.hint };
}

function preamble({ cluster, dialect }: Batch): string {
  return cancelFunctions(dialect) + NEED_LOGIN + expandedAssignment('submit_dir', cluster.submitDir);
}

function arraysScript(sweep: Pick<Run, 'spec' | 'takenBack'>, isBusy: boolean): string {
  const variables = { tasks: positionsToSend(sweep), throttle: sweep.spec.sweep?.maxParallel, is_busy: isBusy };
  return assignments(variables) + compact(submitArrays);
}

function whyUnsent({ submitCommand }: Dialect, answer: Answer | undefined): string | undefined {
  if (!answer || answer.kind === 'accepted' || !answer.hasFailed) return undefined;
  return answer.message.replace(new RegExp(`${submitCommand}: (error: )?`, 'g'), '').replaceAll('\n', ' ');
}
