import { join } from 'node:path';
import { chooseByWalk, listFolder, listSubfolders } from './choose-by-walk.ts';
import { readState } from './file-state.ts';
import { areIgnored } from './git-listing.ts';
import { isLitter } from './left-behind.ts';
import type { Listed } from './listed.ts';
import { childOf, parentOf } from './paths.ts';
import { GIT_IGNORED } from './rules.ts';
import type { Selection } from './selection.ts';

/** A dataset that git ignores file by file is not gone through: past this many names, a crowded folder is told as one. */
const MOST_NAMES = 3000;
const CROWD = 30;

interface Search {
  selection: Selection;
  listed: Listed;
  namesLeft: number;
}

/** Deals with what is on disk and not in git's list: what git ignores, and folders with nothing else in them. */
export async function chooseUnlisted(selection: Selection, listed: Listed): Promise<void> {
  const { root, rules } = selection;
  const { repository } = listed;
  const search = { selection, listed, namesLeft: rules.mayAdd ? Number.POSITIVE_INFINITY : MOST_NAMES };
  let unsure = await scan(search, repository);
  // Git is asked a level at a time, so that no ignored folder is entered.
  while (unsure.length > 0) {
    const inRepository = unsure.map((path) => path.slice(childOf(repository, '').length));
    const ignored = await areIgnored(join(root, repository), inRepository);
    const deeper: string[][] = [];
    for (const [index, folder] of unsure.entries()) {
      const verdict = rules.judge(folder, rules.judgeFolder(parentOf(folder)), true, ignored[index] === true);
      if (!rules.isWorthEntering(folder, verdict)) selection.leave(folder, verdict);
      else if (ignored[index]) await chooseByWalk(selection, folder, verdict);
      else if (search.namesLeft < 0 && unsure.length > CROWD) selection.leave(folder, GIT_IGNORED);
      else deeper.push(await scan(search, folder));
    }
    unsure = deeper.flat();
  }
}

/** Goes through a folder and the listed ones below it. Gives the other folders, which git may or may not ignore. */
async function scan(search: Search, folder: string, unsure: string[] = []): Promise<string[]> {
  const { selection, listed } = search;
  const { root, rules, pace } = selection;
  const verdict = rules.judgeFolder(folder);
  if (!rules.isWorthEntering(folder, verdict)) {
    selection.leave(folder, verdict);
    return unsure;
  }
  if (pace.due) await pace.rest();
  selection.addFolder(folder, verdict);
  for (const inner of listed.foldersIn(folder)) await scan(search, inner, unsure);
  const names = listFolder(root, folder);
  const unlisted = names.length - listed.countIn(folder);
  if (unlisted === 0) return unsure;
  search.namesLeft -= unlisted;
  if (folder && search.namesLeft < 0 && unlisted > CROWD) {
    selection.leave(`${folder}/*`, GIT_IGNORED);
    return unsure;
  }
  const isCovered = listed.coverageOf(folder);
  let subfolders: Set<string> | undefined;
  for (const name of names) {
    const path = childOf(folder, name);
    if (isCovered(path)) continue;
    if (pace.due) await pace.rest();
    subfolders ??= listSubfolders(root, folder);
    if (subfolders.has(name)) {
      // Only what git's answer can change is worth the question.
      const ifIgnored = rules.judge(path, verdict, true, true);
      const isSettled = isLitter(path) || !rules.judge(path, verdict, true, false).travels;
      if (isSettled && !rules.isWorthEntering(path, ifIgnored)) selection.leave(path, ifIgnored);
      else unsure.push(path);
    } else {
      const own = rules.judge(path, verdict, false, true);
      const file = own.travels ? readState(root, path) : undefined;
      if (file) selection.add(file);
      else selection.leave(path, own);
    }
  }
  return unsure;
}
