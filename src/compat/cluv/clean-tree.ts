import { usageError } from '../../errors.ts';
import { quoteAll } from '../../text/shell-words.ts';
import type { Project } from './project.ts';
import { runGit } from './repository.ts';

/** The tracked files of the whole repository that differ from the last commit, as `git status` shows them. */
export async function changesIn(project: Project): Promise<string> {
  const status = await runGit(project, [
    'status',
    '--porcelain',
    '--untracked-files=no',
    '--ignore-submodules=untracked',
  ]);
  if (status?.code === 0) return status.stdout.toString();
  if (isCheckSkipped(project)) return '';
  throw usageError(
    `cluv submits a git commit, and git says: ${status?.stderr.trim() ?? 'it is not installed'}`,
    'Commit the project, or set SKIP_CLEAN_GIT_CHECK=1.',
  );
}

export function isCheckSkipped({ options }: Project): boolean {
  return options.env.SKIP_CLEAN_GIT_CHECK === '1';
}

/** The message has the command line, by which the commit of a run can be found again. */
export async function commitChanges(project: Project, args: string[]): Promise<void> {
  const message = `cluv submit: commit the changes to tracked files\n\n${quoteAll(['cluv', 'submit', ...args])}`;
  const done = await runGit(project, ['commit', '--all', '--quiet', '--message', message]);
  if (done?.code !== 0)
    throw usageError(`git could not commit: ${done?.stderr.trim()}`, 'Commit the changes yourself.');
  project.tell('Committed the changes to tracked files.');
}
