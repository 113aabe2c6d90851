import { ownNameOf } from '../../model/native-name.ts';
import type { Run } from '../../model/run.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import claim from '../../runner/claim.sh?raw';
import { quote } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { type Root, rootScript, rootWord } from '../folder/root.ts';
import { markCancelled } from '../folder/sweeps.ts';
import { CANCEL_FUNCTIONS, FIND_SLURM, siteOption } from './scripts.ts';

/** By name or folder, which no other job has: it finds twins too, and never a stranger that has been given an old id. */
export function cancelScript(root: Root, jobs: Run[]): string {
  const sweeps = new Map<string, Run[]>();
  for (const job of jobs.filter(({ spec }) => spec.sweep))
    if (!sweeps.get(sweepIdOf(job.id))?.push(job)) sweeps.set(sweepIdOf(job.id), [job]);
  const calls = [
    ...jobs.filter(({ spec }) => !spec.sweep).map(jobLines),
    ...[...sweeps].map(([id, parts]) => sweepLines(id, parts)),
  ];
  const preamble = `${rootScript(root, undefined, {})}open_root\n${FIND_SLURM}${compact(claim)}${CANCEL_FUNCTIONS}`;
  return `${preamble}${calls.map((call) => `${call}mark sent\n`).join('')}`;
}

function jobLines(job: Run): string {
  const dir = `${rootWord(job)}/jobs/${job.id}`;
  const site = siteOption(job);
  const scancel = ownNameOf(job.spec)
    ? `doom_by_folder ${job.id} ${site}\ncancel_doomed ${site}\n`
    : `query scancel ${site}--user="$(id -un)" --name=${job.id} || fail "scancel failed."\n`;
  // A job that never starts cannot remove its own secrets.
  return `${markCancelled(job, rootWord(job))}${scancel}[ -e ${dir}/started ] || rm -f ${dir}/secrets.sh\n`;
}

/** `parts` is the sweep itself, or some of its tasks. */
function sweepLines(id: string, parts: Run[]): string {
  const [first] = parts as [Run];
  const whole = parts.find(({ task }) => task === undefined);
  const find = `find_arrays ${id} ${siteOption(first)}\n`;
  if (whole) {
    const secrets = `rm -f ${rootWord(whole)}/jobs/${id}/secrets.sh\n`;
    return `${markCancelled(whole, rootWord(whole))}${find}doomed=$arrays\ncancel_doomed ${siteOption(first)}\n${secrets}`;
  }
  const tasks = parts.map(
    (task) => `${markCancelled(task, rootWord(task))}doom_task ${quote(task.placement?.nativeId ?? '')}\n`,
  );
  return `${find}${tasks.join('')}cancel_doomed ${siteOption(first)}\n`;
}
