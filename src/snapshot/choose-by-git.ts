import { join } from 'node:path';
import { throwIfInterrupted } from '../system/time.ts';
import { chooseByWalk, listFolder } from './choose-by-walk.ts';
import { type FileState, isFolder, isSameVersion, peekState, readState } from './file-state.ts';
import { type Listing, listSubmodules, listWithGit } from './git-listing.ts';
import { childOf, parentOf, showPath } from './paths.ts';
import type { Selection } from './selection.ts';

const GITS_AT_ONCE = 8;

/**
 * Chooses the files that git would track or add, in the project and in every repository inside it.
 * `expected` gives the last snapshot's files, sorted. They are looked at while git is still making its list.
 */
export async function chooseByGit(selection: Selection, expected: () => readonly FileState[]): Promise<void> {
  const chooser = new GitChooser(selection);
  const [listing] = await Promise.all([chooser.list(''), chooser.lookAhead(expected())]);
  await chooser.choose('', listing);
}

class GitChooser {
  private readonly selection: Selection;
  /** Sorted like git's list, so that one cursor finds each in turn. */
  private readonly seenAhead: FileState[] = [];
  private readonly realFolders = new Map([['', true]]);

  constructor(selection: Selection) {
    this.selection = selection;
  }

  list(repository: string): Promise<Listing> {
    return listWithGit(join(this.selection.root, repository), { withIgnored: this.selection.rules.mayAdd });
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

    const inProject = (paths: string[]) => (repository ? paths.map((path) => childOf(repository, path)) : paths);
    const folders = await this.addFiles(inProject(listing.chosen));
    await this.enterFolders(repository, folders);
    await this.addIgnored(inProject(listing.ignored));
    // The walk meets the same obstacle, and reports it.
    for (const folder of inProject(listing.unreadableFolders)) await this.walk(folder, { gitIgnores: false });
  }

  /** Adds the files among the entries of git's list, and gives back the folders that are worth entering. */
  private async addFiles(entries: string[]): Promise<string[]> {
    const { root, rules, pace } = this.selection;
    const folders = new Set<string>();
    const recall = cursorOver(this.seenAhead);
    let parent = '';
    let verdict = rules.judgeFolder(parent);
    for (const entry of entries) {
      if (pace.due) await pace.rest();
      const path = entry.endsWith('/') ? entry.slice(0, -1) : entry;
      if (parentOf(path) !== parent) {
        parent = parentOf(path);
        verdict = rules.judgeFolder(parent);
      }
      const travelsIfFile = rules.judge(path, verdict, false, false).travels;
      if (!travelsIfFile && !rules.isWorthEntering(path, rules.judge(path, verdict, true, false))) continue;
      const file = this.isRealFolder(parent) ? (recall(path) ?? readState(root, path)) : undefined;
      if (file && isFolder(file)) folders.add(path);
      else if (file && travelsIfFile) this.selection.add(file);
    }
    return [...folders].filter((folder) => rules.isWorthEntering(folder, rules.judgeFolder(folder)));
  }

  /** A folder in git's list is a repository, a submodule without one, or has taken the place of a tracked file. */
  private async enterFolders(repository: string, folders: string[]): Promise<void> {
    const { root, emptySubmodules } = this.selection;
    const inner: string[] = [];
    let submodules: Set<string> | undefined;
    for (const folder of folders) {
      if (readState(root, childOf(folder, '.git'))) {
        inner.push(folder);
        continue;
      }
      submodules ??= await listSubmodules(join(root, repository));
      if (!submodules.has(folder.slice(childOf(repository, '').length))) continue;
      if (listFolder(root, folder).length === 0) emptySubmodules.push(folder);
      else await this.walk(folder, { gitIgnores: false });
    }
    while (inner.length > 0) {
      const batch = inner.splice(0, GITS_AT_ONCE).map(async (folder) => ({ folder, listing: await this.list(folder) }));
      for (const { folder, listing } of await Promise.all(batch)) await this.choose(folder, listing);
    }
  }

  private async addIgnored(entries: string[]): Promise<void> {
    const { root, rules, pace } = this.selection;
    for (const [index, entry] of entries.entries()) {
      if (pace.due) await pace.rest();
      if (entry.endsWith('/')) {
        // A folder that is listed along with its content is not ignored itself: it only holds nothing else.
        if (!entries[index + 1]?.startsWith(entry)) await this.walk(entry.slice(0, -1), { gitIgnores: true });
      } else if (rules.judge(entry, rules.judgeFolder(parentOf(entry)), false, true).travels) {
        const file = readState(root, entry);
        if (file) this.selection.add(file);
      }
    }
  }

  private async walk(folder: string, { gitIgnores }: { gitIgnores: boolean }): Promise<void> {
    const { rules } = this.selection;
    const verdict = rules.judge(folder, rules.judgeFolder(parentOf(folder)), true, gitIgnores);
    if (rules.isWorthEntering(folder, verdict)) await chooseByWalk(this.selection, folder, verdict);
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
