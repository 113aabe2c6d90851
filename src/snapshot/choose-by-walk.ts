import { readdirSync } from 'node:fs';
import { RESULTS_MARK } from '../model/results-mark.ts';
import { textFromBytes } from '../text/bytes.ts';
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
  if (folder && !rules.isWhole && names.includes(RESULTS_MARK)) return;
  selection.addFolder(folder, verdict);
  const gitDecides = verdict.travels && !verdict.despiteGit;
  const own = gitDecides && names.includes('.gitignore') ? readGitignore(root, folder) : undefined;
  const gitignores = own ? [own, ...inherited] : inherited;
  const judge = (path: string, asFolder: boolean) =>
    rules.judge(path, verdict, asFolder, isIgnored(gitignores, path, asFolder));

  for (const name of names) {
    if (pace.due) await pace.rest();
    const path = childOf(folder, name);
    const asFile = judge(path, false);
    // What stays home whichever kind it is needs no system call.
    const staysAnyway = !asFile.travels && !rules.isWorthEntering(path, judge(path, true));
    const file = staysAnyway ? undefined : readState(root, path);
    if (file && isFolder(file)) {
      const inner = judge(path, true);
      if (rules.isWorthEntering(path, inner)) await chooseByWalk(selection, path, inner, gitignores);
      else selection.leave(path, inner);
    } else if (file && asFile.travels) {
      selection.add(file);
    } else {
      selection.leave(path, asFile);
    }
  }
}

/** The names of the real folders in a folder. */
export function listSubfolders(root: string, folder: string): Set<string> {
  try {
    const entries = readdirSync(locate(root, folder), { withFileTypes: true }).filter((entry) => entry.isDirectory());
    if (!entries.some(({ name }) => name.includes('\ufffd'))) return new Set(entries.map(({ name }) => name));
  } catch {
    // Where the disk gives no kinds, Node looks each name up, and misses one that is not UTF-8.
  }
  return new Set(
    listFolder(root, folder).filter((name) => isFolder(readState(root, childOf(folder, name)) ?? { mode: 0 })),
  );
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
