import type { LeftBehind } from '../model/left-behind.ts';
import type { Limits } from '../model/spec.ts';
import { credentialFolderOf, isCredential } from './credentials.ts';
import { canTravel, emptyFolder, type FileState, isSameVersion } from './file-state.ts';
import { isLitter, Remainder } from './left-behind.ts';
import { tooLarge } from './limits.ts';
import type { Pace } from './pace.ts';
import { byPath, foldersOf, nameOf } from './paths.ts';
import type { SnapshotRequest } from './request.ts';
import { Rules, reasonOf, type Verdict } from './rules.ts';

/** How many more files are looked at once a limit is passed, so that the refusal can name the largest folders. */
const FILES_PAST_LIMIT = 20_000;
/** Past this many, a file that travelled last time and has not changed is not opened to see if it is a credential. */
const ALWAYS_OPENED = 200;

export interface Choice {
  /** Sorted by path, as the next is. */
  files: FileState[];
  /** The folders that travel and would not come about through anything in them. */
  emptyFolders: FileState[];
  left: LeftBehind[];
}

/** The files chosen so far, and what is needed to choose more. */
export class Selection {
  readonly root: string;
  readonly rules: Rules;
  readonly emptySubmodules: string[] = [];
  /** Why git would not list a repository, one sentence each. */
  readonly gitRefusals: string[] = [];
  readonly credentials: string[] = [];
  /** Whether something that git does not ignore differs from the last commit. */
  isEdited = false;
  private readonly limits: Limits;
  private readonly files: FileState[] = [];
  private readonly folders: string[] = [];
  private readonly remainder: Remainder;
  private sentBefore: Map<string, FileState> | undefined;
  private opened = 0;
  private bytes = 0;
  private filesPastLimit = 0;

  /** `expected` gives the last snapshot's files, sorted. */
  constructor(
    request: SnapshotRequest,
    readonly pace: Pace,
    readonly expected: () => readonly FileState[],
  ) {
    this.root = request.folder;
    this.rules = new Rules(request);
    this.limits = request.limits;
    this.remainder = new Remainder(request.folder);
  }

  /** Takes a file that the patterns let travel, and tells whether it does. */
  add(file: FileState, { isTracked = false } = {}): boolean {
    if (!canTravel(file)) return false;
    const isPublished = isTracked && !(file.path.endsWith('.env') && nameOf(file.path) === '.env');
    if (!isPublished && isCredential(this.root, file, this.mayOpen) && !this.rules.asksByName(file.path)) {
      this.credentials.push(file.path);
      return false;
    }
    this.files.push(file);
    this.bytes += file.size;
    if (this.bytes <= this.limits.uploadBytes && this.files.length <= this.limits.uploadFiles) return true;
    if (++this.filesPastLimit > FILES_PAST_LIMIT) throw tooLarge(this.files, this.limits, { sawAll: false });
    return true;
  }

  /** Takes a folder that is being entered. */
  addFolder(path: string, verdict: Verdict): void {
    if (path && verdict.travels) this.folders.push(path);
  }

  leave(path: string, verdict: Verdict): void {
    const reason = reasonOf(verdict);
    if (reason) this.remainder.add(path, reason);
  }

  finish(): Choice {
    if (this.filesPastLimit > 0) throw tooLarge(this.files, this.limits, { sawAll: true });
    const { left, emptyFolders: ignored } = this.remainder.sortOut();
    const filled = foldersOf(this.files);
    const isLitterFolder = (path: string): boolean => !this.rules.isWhole && path.split('/').some(isLitter);
    const bare = [...new Set([...this.folders, ...ignored])]
      .filter((path) => !filled.has(path) && !isLitterFolder(path) && !credentialFolderOf(`${path}/`))
      .map(emptyFolder);
    const parents = foldersOf(bare);
    return {
      files: this.files.sort(byPath),
      emptyFolders: bare.filter(({ path }) => !parents.has(path)).sort(byPath),
      left: [...this.credentials.sort().map((path): LeftBehind => ({ path, reason: 'credential' })), ...left],
    };
  }

  private readonly mayOpen = (file: FileState): boolean => {
    if (++this.opened <= ALWAYS_OPENED) return true;
    this.sentBefore ??= new Map(this.expected().map((old) => [old.path, old]));
    const old = this.sentBefore.get(file.path);
    return !(old && isSameVersion(old, file));
  };
}
