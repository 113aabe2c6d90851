import type { Limits } from '../job/spec.ts';
import { canTravel, type FileState } from './file-state.ts';
import { tooLarge } from './limits.ts';
import type { Pace } from './pace.ts';
import { byPath } from './paths.ts';
import type { SnapshotRequest } from './request.ts';
import { Rules } from './rules.ts';

/** How many more files are looked at once a limit is passed, so that the refusal can name the largest folders. */
const FILES_PAST_LIMIT = 20_000;

/** The files chosen so far, and what is needed to choose more. */
export class Selection {
  readonly root: string;
  readonly rules: Rules;
  readonly pace: Pace;
  readonly emptySubmodules: string[] = [];
  /** Why git would not list a repository, one sentence each. */
  readonly gitRefusals: string[] = [];
  private readonly limits: Limits;
  private readonly files: FileState[] = [];
  private bytes = 0;
  private filesPastLimit = 0;

  constructor(request: SnapshotRequest, pace: Pace) {
    this.root = request.folder;
    this.rules = new Rules(request);
    this.pace = pace;
    this.limits = request.limits;
  }

  add(file: FileState): void {
    if (!canTravel(file)) return;
    this.files.push(file);
    this.bytes += file.size;
    if (this.bytes <= this.limits.uploadBytes && this.files.length <= this.limits.uploadFiles) return;
    if (++this.filesPastLimit > FILES_PAST_LIMIT) throw tooLarge(this.files, this.limits, { sawAll: false });
  }

  /** The files, sorted by path. */
  finish(): FileState[] {
    if (this.filesPastLimit > 0) throw tooLarge(this.files, this.limits, { sawAll: true });
    return this.files.sort(byPath);
  }
}
