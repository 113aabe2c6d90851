import { parentOf } from './paths.ts';

/** What git's list of one repository has dealt with. */
export class Listed {
  /** For each folder that holds entries, those of its folders that do. */
  private readonly subfolders = new Map<string, string[]>();

  /** `entries` are sorted. `counts` has each folder that entries are in, with how many of them are known to be files on disk. */
  constructor(
    readonly repository: string,
    private readonly entries: string[],
    private readonly counts: Map<string, number>,
    private readonly isRealFolder: (path: string) => boolean,
  ) {
    const folders = new Set(counts.keys());
    for (const folder of folders) {
      if (folder.length <= repository.length) continue;
      const parent = parentOf(folder);
      folders.add(parent);
      const siblings = this.subfolders.get(parent);
      if (siblings) siblings.push(folder);
      else this.subfolders.set(parent, [folder]);
    }
  }

  foldersIn(folder: string): string[] {
    return this.subfolders.get(folder)?.filter(this.isRealFolder) ?? [];
  }

  /** Most folders hold nothing else, and counting shows that much sooner than looking up each name. */
  countIn(folder: string): number {
    return (this.counts.get(folder) ?? 0) + this.foldersIn(folder).length;
  }

  /** Gives the test for a folder's paths. On a Mac, git composes the accents that the disk has apart. */
  coverageOf(folder: string): (path: string) => boolean {
    const folders = new Set(this.foldersIn(folder));
    const has = (path: string): boolean => folders.has(path) || includes(this.entries, path);
    return (path) => has(path) || (process.platform === 'darwin' && has(path.normalize()));
  }
}

function includes(sorted: string[], wanted: string): boolean {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as string) < wanted) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === wanted;
}
