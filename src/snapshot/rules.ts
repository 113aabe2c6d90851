import { realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { LeftBehind } from '../model/left-behind.ts';
import { RESULTS_MARK } from '../model/results-mark.ts';
import { unlessFailing } from '../system/files.ts';
import { credentialFolderOf, hasCredentialName } from './credentials.ts';
import { peekState } from './file-state.ts';
import { isEnvironment } from './left-behind.ts';
import { childOf, nameOf, parentOf } from './paths.ts';
import { type Pattern, type PatternList, reachesInto, readPatterns } from './patterns.ts';
import type { SnapshotRequest } from './request.ts';
import { chainsFolder, packsFolder } from './store.ts';

/** What becomes of a path and, unless a pattern says otherwise, of all that is below it. */
export type Verdict =
  | { travels: true; despiteGit: boolean }
  /** Only a `!` pattern that comes after `order` can add something below it. */
  | { travels: false; order: number };

const CHOSEN: Verdict = { travels: true, despiteGit: false };
const ADDED: Verdict = { travels: true, despiteGit: true };
export const GIT_IGNORED: Verdict = { travels: false, order: -1 };
const BARRED: Verdict = { travels: false, order: Number.POSITIVE_INFINITY };

/** Gives `undefined` for what travels, and for what never does. */
export function reasonOf(verdict: Verdict): LeftBehind['reason'] | undefined {
  if (verdict.travels || verdict === BARRED) return undefined;
  return verdict === GIT_IGNORED ? 'git' : 'sortieignore';
}

/** sortie's own say in what travels, on top of git's: `.sortieignore`, and the paths that always stay home. */
export class Rules {
  readonly isWhole: boolean;
  private readonly sortieignore: PatternList | undefined;
  private readonly additions: Pattern[];
  private readonly excluded: Set<string>;
  private readonly root: string;
  private readonly folderVerdicts: Map<string, Verdict>;

  constructor({ folder, home, exclude, withIgnored, isWhole = false }: SnapshotRequest) {
    this.isWhole = isWhole;
    this.root = folder;
    this.folderVerdicts = new Map([['', withIgnored ? ADDED : CHOSEN]]);
    this.sortieignore = readPatterns(folder, '.sortieignore');
    this.additions = this.sortieignore?.patterns.filter((pattern) => pattern.negated) ?? [];
    this.excluded = pathsWithin(folder, [...exclude, home, packsFolder(home), chainsFolder(home)]);
  }

  /** Whether something that git ignores might travel. */
  get mayAdd(): boolean {
    return this.additions.length > 0 || this.judgeFolder('') === ADDED;
  }

  judge(path: string, parent: Verdict, isFolder: boolean, gitIgnores: boolean): Verdict {
    const name = nameOf(path);
    if ((name === '.git' && !this.isWhole) || (name === 'sortie-runs' && isFolder)) return BARRED;
    if (this.excluded.size > 0 && this.excluded.has(path)) return BARRED;
    const pattern = parent.travels
      ? this.sortieignore?.lastMatch(path, isFolder)
      : this.sortieignore?.lastMatch(path, isFolder, (candidate) => overrides(candidate, parent.order));
    // A folder of this name is an environment, or holds env files.
    const isBarredEnv = name === '.env' && isFolder && !(this.isWhole && isEnvironment(this.root, path));
    if (isBarredEnv && !pattern?.parts.at(-1)?.startsWith('.env')) return BARRED;
    if (pattern) return pattern.negated ? ADDED : { travels: false, order: pattern.order };
    return parent === CHOSEN && gitIgnores ? GIT_IGNORED : parent;
  }

  /** Credentials travel when they are asked for by name, never because a wildcard happens to cover them. */
  asksByName(path: string): boolean {
    const folder = credentialFolderOf(path);
    const names = ({ negated, parts }: Pattern): boolean => {
      const last = parts.at(-1) ?? '';
      const isLiteral = !/[*?[]/.test(last.replace(/\\./g, ''));
      return negated && (isLiteral || hasCredentialName(last.replaceAll('*', '')));
    };
    const namesFolder = ({ negated, parts }: Pattern): boolean =>
      negated && folder !== undefined && `/${parts.join('/')}/`.includes(`/${folder}/`);
    if (this.sortieignore?.lastMatch(path, false, (pattern) => names(pattern) || namesFolder(pattern))) return true;
    for (let above = parentOf(path); above; above = parentOf(above)) {
      if (this.sortieignore?.lastMatch(above, true, namesFolder)) return true;
    }
    return false;
  }

  /** The verdict on a folder that git does not ignore, for paths that come from a list and not from a walk. */
  judgeFolder(path: string): Verdict {
    let verdict = this.folderVerdicts.get(path);
    if (!verdict) {
      verdict = this.judge(path, this.judgeFolder(parentOf(path)), true, false);
      const mayBeResults = !this.isWhole && this.isWorthEntering(path, verdict);
      if (mayBeResults && peekState(this.root, childOf(path, RESULTS_MARK))) verdict = BARRED;
      this.folderVerdicts.set(path, verdict);
    }
    return verdict;
  }

  isWorthEntering(folder: string, verdict: Verdict): boolean {
    return (
      verdict.travels ||
      this.additions.some((pattern) => overrides(pattern, verdict.order) && reachesInto(pattern, folder))
    );
  }
}

/** As in git, a bare `!name` stops at a folder that stays home. Otherwise `!.env` would search every dataset. */
function overrides(pattern: Pattern, order: number): boolean {
  return pattern.order > order && (pattern.anchored || !pattern.negated);
}

/** Those paths that lie in a folder, relative to it, however symlinks make the two be spelled. */
function pathsWithin(folder: string, paths: string[]): Set<string> {
  const realFolder = realPath(folder);
  const spellings = paths.flatMap((path) => [
    relative(folder, path),
    relative(realFolder, join(realPath(dirname(path)), basename(path))),
    // An env file may be a link to the file that holds the secrets.
    ...(unlessFailing(() => statSync(path).isFile()) ? [relative(realFolder, realPath(path))] : []),
  ]);
  return new Set(spellings.filter((path) => path !== '..' && !path.startsWith('../')));
}

function realPath(path: string): string {
  return unlessFailing(() => realpathSync.native(path)) ?? path;
}
