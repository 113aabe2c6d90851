import { ownNameOf } from '../../model/native-name.ts';
import type { Run, Submission } from '../../model/run.ts';
import { taskCount } from '../../model/sweep.ts';
import { isSweep, openSentTasks } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { assignments, quote } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { reportScript } from '../folder/reports.ts';
import { expandedAssignment, type Root, rootlessScript, rootScript, rootWord } from '../folder/root.ts';
import cancel from './cancel.sh?raw';
import observe from './observe.sh?raw';
import type { SbatchPlan } from './plan.ts';
import slurm from './slurm.sh?raw';
import { ENDED_STATES, HISTORY_FIELDS, QUEUE_FIELDS } from './states.ts';
import submit from './submit.sh?raw';
import submitArrays from './submit-arrays.sh?raw';

/** The site of a job on the login node's own cluster. */
const OWN_SITE = '-';
const DAY_MS = 86_400_000;

export const FIND_SLURM = compact(slurm);
export const CANCEL_FUNCTIONS = compact(cancel);

/** A job must not run without the login's environment. A query can do without. */
export const NEED_LOGIN = `[ -n "$login\${is_here-}" ] || fail "a login of \${SHELL-} did not get to the end of its start-up files." "See that they neither exit nor wait, when there is no terminal."\n`;

/** Slurm would read these as the start of a pattern in the path of the job's output. */
export const CHECK_ROOT = `case $root in *[%\\\\]*) fail "Slurm cannot write to $root." "Set a root without % or \\\\." ;; esac\n`;

export function submitScript({ words, overruled, entry, start }: SbatchPlan, submitDir: string | undefined): string {
  const settings = assignments({ overruled: overruled.join(' ') }) + expandedAssignment('submit_dir', submitDir);
  const opening = entry ? `${entry.functions}open_entry 0 ${start.join(' ')}\n` : 'guard=\n';
  return `${settings}${opening}set -- ${words.join(' ')}\n${CANCEL_FUNCTIONS}${compact(submit)}`;
}

/** Needs `$id`, `$root` and `$dir`. */
export function submitArraysScript(
  { words, overruled, dependency }: SbatchPlan,
  { spec }: Submission,
  submitDir: string | undefined,
  isBusy = false,
): string {
  const variables = {
    overruled: overruled.join(' '),
    tasks: taskCount(spec),
    throttle: spec.sweep?.maxParallel,
    after: dependency,
    is_busy: isBusy,
  };
  return `${assignments(variables)}${expandedAssignment('submit_dir', submitDir)}send() { sbatch ${words.join(' ')}; }\n${CANCEL_FUNCTIONS}${compact(submitArrays)}`;
}

export function sendRestScript(root: Root, plan: SbatchPlan, sweep: Run, submitDir: string | undefined): string {
  const locate = `${rootScript(root, sweep, { id: sweep.id })}need_root\ndir=$root/jobs/$id\n`;
  return `${locate}${FIND_SLURM}${NEED_LOGIN}${submitArraysScript(plan, sweep, submitDir, openSentTasks(sweep) > 0)}`;
}

/** No folder is made: sbatch reads a script from stdin in place of the runner. */
export function rehearseScript(root: Root, plan: SbatchPlan, submitDir: string | undefined): string {
  const { optionWords, header, overruled } = plan;
  const call = `printf %s ${quote(header)} | sbatch --test-only ${optionWords.join(' ')}`;
  const settings = `${expandedAssignment('submit_dir', submitDir)}unset ${overruled.join(' ')}\ndir=$root name=sortie array=0 dependency= top= stdout= guard=\n`;
  return `${rootScript(root, undefined, {})}open_root\n${FIND_SLURM}${settings}cd "\${submit_dir:-.}" || exit\nmark messages\n${call} 2>&1 || mark refused`;
}

/** The queue first, and then the files: a job that has left the queue has written all that it will. */
export function observeScript(root: Root, jobs: Run[]): string {
  const oldest = Math.min(...jobs.map(({ submittedAt }) => Date.parse(submittedAt)));
  const single = jobs.filter((job) => !isSweep(job));
  const variables = {
    queue_fields: QUEUE_FIELDS,
    history_fields: HISTORY_FIELDS,
    ended_states: ENDED_STATES,
    days: Math.ceil((Date.now() - oldest) / DAY_MS) + 1,
  };
  return [
    rootScript(root, jobs[0], variables),
    FIND_SLURM,
    compact(observe),
    `for_each_job() {\n:\n${single.map((job) => `"$1" ${quote(siteOf(job))} ${rootWord(job)} ${job.id} ${ownNameOf(job.spec) ? quote(job.placement?.nativeId ?? '') : ''}\n`).join('')}}\n`,
    // Before the queue: a task of an array that was accepted in between would seem to have gone.
    ...(jobs.some((job) => isSweep(job) && !job.placement?.root)
      ? [`${expandedAssignment('root', root.template)}open_root\n`]
      : []),
    ...jobs
      .filter(isSweep)
      .map((job) => `mark arrays ${job.id}\ncat ${rootWord(job)}/jobs/${job.id}/arrays 2>/dev/null\n`),
    ...[...new Set(jobs.map(siteOf))].map((site) => `ask_slurm ${quote(site)}\n`),
    reportScript(root, jobs),
  ].join('');
}

export interface Twins {
  job: Run;
  /** The one to keep, unless another has taken the claim meanwhile. */
  keep: string;
  live: string[];
}

/** The claim is taken first, so that the twin being cancelled cannot be the one that has just started. */
export function cancelTwinsScript(root: Root, twins: Twins[]): string {
  const calls = twins.map(
    ({ job, keep, live }) =>
      `claim ${rootWord(job)}/claims/${job.id} ${quote(keep)} && for twin in ${live.join(' ')}; do\n` +
      `[ "$twin" = "$owner" ] || query scancel ${siteOption(job)}${ownNameOf(job.spec) ? '' : `--name=${job.id} `}"$twin"\ndone\n`,
  );
  return `${rootScript(root, undefined, {})}open_root\n${FIND_SLURM}${compact(claim)}${calls.join('')}true`;
}

export function gpuTypesScript(root: Root): string {
  return `${rootScript(root, undefined, {})}${FIND_SLURM}mark gres\nquery sinfo --all --noheader -o %G`;
}

export function arrayLimitsScript(root: Root): string {
  return `${rootlessScript(root)}${FIND_SLURM}mark config\nquery scontrol show config | grep -i array`;
}

export function checkScript(root: Root): string {
  const steps = [
    'mark version; sbatch --version',
    `mark partitions; query sinfo --noheader -o '%P' 2>&1 || mark down`,
    'mark gres; query sinfo --noheader -o %G 2>/dev/null',
    `mark accounting; query scontrol show config 2>/dev/null | grep '^AccountingStorageType'`,
  ];
  return `${rootlessScript(root)}${FIND_SLURM}${steps.join('\n')}\ntrue`;
}

export function siteOf(job: Run): string {
  return job.placement?.site ?? OWN_SITE;
}

export function siteOption(job: Run): string {
  return job.placement?.site ? `--clusters=${quote(job.placement.site)} ` : '';
}
