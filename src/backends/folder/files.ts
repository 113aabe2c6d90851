import { SortieError } from '../../errors.ts';
import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { quote } from '../../text/shell-words.ts';
import { ask, compact } from '../../transport/shell.ts';
import type { Outputs, RemovalGuard } from '../backend.ts';
import { writeEndNote } from './end-note.ts';
import removal from './remove.sh?raw';
import { type Root, rootScript } from './root.ts';
import { forgetPacks } from './upload.ts';
import { folderMissing } from './watch.ts';

/** Removing a large tree from a shared disk is slow, and says nothing meanwhile. */
export const REMOVE_PATIENCE_MS = 1_800_000;

export async function openFolderOutputs(root: Root, job: Run, signal?: AbortSignal): Promise<Outputs> {
  const { openShellOutputs } = await import('../outputs/over-shell.ts');
  // A job that was killed, or never started, could not remove its own secrets.
  const tidy = isFinal(job.status.state) ? 'rm -f "$dir"/secrets*.sh\n' : '';
  const locate = `${rootScript(root, job, {})}need_root\ndir=$root/jobs/${quote(job.id)}\n${tidy}`;
  const outputs = await openShellOutputs(await root.shell(), locate, job, signal);
  if (!outputs) throw folderMissing(root, job);
  return outputs;
}

export async function openFolderTaskOutputs(
  root: Root,
  sweep: Run,
  tasks: number[],
  signal?: AbortSignal,
): Promise<Outputs> {
  const { openShellTaskOutputs } = await import('../outputs/tasks-over-shell.ts');
  const tidy = isFinal(sweep.status.state) ? `rm -f "$root"/jobs/${sweep.id}/secrets.sh\n` : '';
  const locate = `${rootScript(root, sweep, {})}need_root\n${tidy}`;
  return openShellTaskOutputs(await root.shell(), locate, sweep, tasks, signal);
}

/** Removes these jobs' folders, and then all that no job uses. */
export async function removeFolders(root: Root, jobs: Run[], guard?: RemovalGuard): Promise<void> {
  const shell = await root.shell();
  const { SURVEY_FUNCTIONS } = await import('../outputs/survey.ts');
  for (const path of new Set([undefined, ...jobs.map(({ placement }) => placement?.root)])) {
    const here = jobs.filter(({ placement }) => placement?.root === path);
    const removals = here.map(
      (job) =>
        `is_unchanged() {\n${guard?.seals.get(job.id) ?? 'true'}\n}\nnote_end() {\n${writeEndNote(job)}}\nremove_job ${job.id}\n`,
    );
    const functions = (guard?.seals.size ? SURVEY_FUNCTIONS : '') + compact(removal);
    const script = `${rootScript(root, here[0], {})}${functions}${removals.join('')}remove_unused\nexit 0\n`;
    for (const { name, words, text } of await ask(shell, { script, patienceMs: REMOVE_PATIENCE_MS })) {
      const [id = ''] = words;
      if (name === 'changed') guard?.onKept(id, 'its folder has changed since it was listed');
      if (name !== 'stuck') continue;
      const error = new SortieError('cluster', `${root.cluster}: ${text.trim()}`);
      if (!guard) throw error;
      guard.onKept(id, 'it could not be removed', error);
    }
  }
  forgetPacks(root);
}
