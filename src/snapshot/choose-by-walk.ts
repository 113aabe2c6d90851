import { readdirSync } from 'node:fs';
import { textFromBytes } from '../job/bytes.ts';
import { RESULTS_MARK } from '../job/results-mark.ts';
import { isFolder, isGone, isRegular, locate, readState, unreadable } from './file-state.ts';
import { childOf } from './paths.ts';
import { type PatternList, readPatterns } from './patterns.ts';
import type { Verdict } from './rules.ts';
import type { Selection } from './selection.ts';

interface Gitignore {
  /** The length of its folder's path, slash included. Patterns match what follows. */
  prefixLength: number;
  patterns: PatternList;
}

/** Chooses the files below a folder without git, by the `.gitignore` files met on the way. */
export async function chooseByWalk(
  selection: Selection,
  folder: string,
  verdict: Verdict,
  inherited: Gitignore[] = [],
): Promise<void> {
  const { root, rules, pace } = selection;
  const names = listFolder(root, folder);
  if (folder && names.includes(RESULTS_MARK)) return;
  const gitDecides = verdict.travels && !verdict.despiteGit;
  const own = gitDecides && names.includes('.gitignore') ? readGitignore(root, folder) : undefined;
  const gitignores = own ? [own, ...inherited] : inherited;
  const judge = (path: string, asFolder: boolean) =>
    rules.judge(path, verdict, asFolder, isIgnored(gitignores, path, asFolder));

  for (const name of names) {
    if (pace.due) await pace.rest();
    const path = childOf(folder, name);
    const travelsIfFile = judge(path, false).travels;
    // What stays home whichever kind it is needs no system call.
    if (!travelsIfFile && !rules.isWorthEntering(path, judge(path, true))) continue;
    const file = readState(root, path);
    if (file && isFolder(file)) {
      const inner = judge(path, true);
      if (rules.isWorthEntering(path, inner)) await chooseByWalk(selection, path, inner, gitignores);
    } else if (file && travelsIfFile) {
      selection.add(file);
    }
  }
}

export function listFolder(root: string, folder: string): string[] {
  try {
    const names = readdirSync(locate(root, folder));
    if (!names.some((name) => name.includes('\ufffd'))) return names;
    return readdirSync(locate(root, folder), 'buffer').map(textFromBytes);
  } catch (error) {
    if (folder && isGone(error)) return [];
    throw unreadable(folder, error);
  }
}

function readGitignore(root: string, folder: string): Gitignore | undefined {
  const file = readState(root, childOf(folder, '.gitignore'));
  const patterns = file && isRegular(file) ? readPatterns(root, file.path) : undefined;
  return patterns && { prefixLength: childOf(folder, '').length, patterns };
}

/** The nearest `.gitignore` with a matching pattern decides. */
function isIgnored(nearestFirst: Gitignore[], path: string, asFolder: boolean): boolean {
  for (const { prefixLength, patterns } of nearestFirst) {
    const pattern = patterns.lastMatch(path.slice(prefixLength), asFolder);
    if (pattern) return !pattern.negated;
  }
  return false;
}
