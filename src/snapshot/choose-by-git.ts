import { join } from 'node:path';
import { throwIfInterrupted } from '../system/time.ts';
import { chooseByWalk, listFolder } from './choose-by-walk.ts';
import { chooseUnlisted } from './choose-unlisted.ts';
import { type FileState, isFolder, isSameVersion, peekState, readState } from './file-state.ts';
import { type Files, type Listing, listStaged, listSubmodules, listWithGit } from './git-listing.ts';
import { Listed } from './listed.ts';
import { childOf, isChildOf, parentOf, showPath } from './paths.ts';
import type { Selection } from './selection.ts';

const GITS_AT_ONCE = 8;

/**
 * Chooses the files that git would track or add, in the project and in every repository inside it.
 * The last snapshot's files are looked at while git is still making its list.
 */
export async function chooseByGit(selection: Selection): Promise<void> {
  const chooser = new GitChooser(selection);
  const [listing] = await Promise.all([chooser.list(''), chooser.lookAhead(selection.expected())]);
  await chooser.choose('', listing);
}

class GitChooser {
  /** Sorted like git's list, so that one cursor finds each in turn. */
  private readonly seenAhead: FileState[] = [];
  private readonly realFolders = new Map([['', true]]);

  constructor(private readonly selection: Selection) {}

  list(repository: string): Promise<Listing> {
    return listWithGit(join(this.selection.root, repository), childOf(repository, ''));
  }

  async lookAhead(files: readonly FileState[]): Promise<void> {
    const { root, pace } = this.selection;
    for (const old of files) {
      if (pace.due) await pace.rest();
      const file = peekState(root, old.path);
      // Keeping the old object where it is still true spares the garbage collector most of its work.
      if (file) this.seenAhead.push(isSameVersion(old, file) ? old : file);
    }
  }

  async choose(repository: string, listing: Listing): Promise<void> {
    const { selection } = this;
    // Ctrl-C also reaches git, whose death must not pass for a refusal.
    throwIfInterrupted(selection.pace.signal);
    if (listing.kind === 'refused') {
      selection.gitRefusals.push(`git cannot list ${showPath(repository) || 'this folder'} (${listing.reason}).`);
    }
    if (listing.kind !== 'files') return chooseByWalk(selection, repository, selection.rules.judgeFolder(repository));

    const { counts, folders } = await this.addFiles(listing);
    for (const folder of await this.enterFolders(repository, folders, listing))
      counts.set(folder, counts.get(folder) ?? 0);
    const listed = new Listed(repository, listing.chosen, counts, (path) => this.isRealFolder(path));
    await Promise.all([this.noteEdits(repository, listing), chooseUnlisted(selection, listed)]);
  }

  /** Adds the files among git's entries. Gives how many were seen in each folder, and the entries that are folders. */
  private async addFiles({ chosen, untracked }: Files): Promise<{ counts: Map<string, number>; folders: string[] }> {
    const { selection } = this;
    const { root, rules, pace } = selection;
    const counts = new Map<string, number>();
    const folders: string[] = [];
    const recall = cursorOver(this.seenAhead);
    let parent = '';
    let verdict = rules.judgeFolder(parent);
    let isReal = true;
    let count = 0;
    for (const path of chosen) {
      if (pace.due) await pace.rest();
      if (!isChildOf(parent, path)) {
        counts.set(parent, count);
        parent = parentOf(path);
        verdict = rules.judgeFolder(parent);
        isReal = rules.isWorthEntering(parent, verdict) && this.isRealFolder(parent);
        count = counts.get(parent) ?? 0;
      }
      const asFile = rules.judge(path, verdict, false, false);
      if (!asFile.travels && !rules.isWorthEntering(path, rules.judge(path, verdict, true, false))) {
        if (isReal) selection.leave(path, asFile);
        continue;
      }
      const file = isReal ? (recall(path) ?? readState(root, path)) : undefined;
      const isTracked = untracked.size === 0 || !untracked.has(path);
      if (file && !isFolder(file)) count++;
      if (file && isFolder(file)) folders.push(path);
      else if (!asFile.travels) selection.leave(path, asFile);
      else if (file && selection.add(file, { isTracked }) && !isTracked) selection.isEdited = true;
    }
    return { counts: counts.set(parent, count), folders };
  }

  /**
   * A folder in git's list is a repository, a submodule without one, or has taken the place of a tracked file.
   * Those of the last kind are given back.
   */
  private async enterFolders(repository: string, folders: string[], { untracked }: Files): Promise<string[]> {
    const { selection } = this;
    const { root, rules, emptySubmodules } = selection;
    const inner: string[] = [];
    const plain: string[] = [];
    let submodules: Set<string> | undefined;
    for (const folder of folders) {
      const verdict = rules.judgeFolder(folder);
      if (!rules.isWorthEntering(folder, verdict)) {
        selection.leave(folder, verdict);
      } else if (readState(root, childOf(folder, '.git'))) {
        inner.push(folder);
        selection.isEdited ||= untracked.has(folder);
      } else {
        submodules ??= await listSubmodules(join(root, repository));
        if (!submodules.has(folder.slice(childOf(repository, '').length))) {
          plain.push(folder);
          continue;
        }
        if (listFolder(root, folder).length === 0) emptySubmodules.push(folder);
        await chooseByWalk(selection, folder, verdict);
      }
    }
    while (inner.length > 0) {
      const batch = inner.splice(0, GITS_AT_ONCE).map(async (folder) => ({ folder, listing: await this.list(folder) }));
      for (const { folder, listing } of await Promise.all(batch)) await this.choose(folder, listing);
    }
    return plain;
  }

  /** A change to a file that stays home is no change to what runs. */
  private async noteEdits(repository: string, { modified }: Files): Promise<void> {
    const { selection } = this;
    const { root, rules } = selection;
    const travels = (path: string) => rules.judge(path, rules.judgeFolder(parentOf(path)), false, false).travels;
    selection.isEdited ||= modified.some(travels);
    if (selection.isEdited) return;
    const staged = await listStaged(join(root, repository));
    selection.isEdited ||= staged.some((path) => travels(childOf(repository, path)));
  }

  /** Git still lists `data/a` after `data` has become a symlink, and `lstat` would follow that. */
  private isRealFolder(path: string): boolean {
    let isReal = this.realFolders.get(path);
    if (isReal === undefined) {
      const state = this.isRealFolder(parentOf(path)) ? readState(this.selection.root, path) : undefined;
      isReal = state !== undefined && isFolder(state);
      this.realFolders.set(path, isReal);
    }
    return isReal;
  }
}

/** Finds files in a sorted list, when they are asked for in the same order. */
function cursorOver(files: FileState[]): (path: string) => FileState | undefined {
  let next = 0;
  return (path) => {
    let file = files[next];
    while (file && file.path !== path && file.path < path) file = files[++next];
    if (file?.path !== path) return undefined;
    next++;
    return file;
  };
}
