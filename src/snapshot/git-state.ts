import type { GitSource } from '../model/run.ts';
import { textFromBytes } from '../text/bytes.ts';
import { askGit, mayBeInRepository, runGit, splitRecords } from './git.ts';

/** Gives `undefined` outside git, before the first commit, or if git is not installed. */
export async function readGitState(folder: string): Promise<GitSource | undefined> {
  if (!mayBeInRepository(folder)) return undefined;
  const result = await runGit(folder, ['rev-parse', '--show-prefix', '--verify', '--quiet', 'HEAD']);
  if (result?.code !== 0) return undefined;
  const [, prefix = '', commit] = /^(.*?)\/?\n([0-9a-f]+)\n$/s.exec(textFromBytes(result.stdout)) ?? [];
  return commit ? { commit, prefix } : undefined;
}

/**
 * The tracked files in a folder that differ from the last commit, staged or not, relative to that folder. A submodule
 * with such files, or at another commit, is listed by its own path. Outside git there are none.
 */
export async function changedTrackedFiles(folder: string): Promise<string[]> {
  if (!mayBeInRepository(folder)) return [];
  const [status, prefixLine] = await Promise.all([
    askGit(folder, ['status', '--porcelain', '-z', '--untracked-files=no', '--ignore-submodules=untracked', '--', '.']),
    askGit(folder, ['rev-parse', '--show-prefix']),
  ]);
  const prefixLength = textFromBytes(prefixLine).length - 1;
  const records = splitRecords(status);
  const paths: string[] = [];
  for (let at = 0; at < records.length; at++) {
    // Each record is `XY PATH`. A rename or a copy is followed by its source.
    const record = records[at] as string;
    paths.push(record.slice(3 + prefixLength));
    if (/^.?[RC]/.test(record)) at++;
  }
  return paths.sort();
}
