/** Files that a job gets from an earlier one. */
export interface Handoff {
  /** These name the earlier job's record, or with `task` one of its tasks. */
  id: string;
  project: string;
  submittedAt: string;
  task?: number;
  /** `work` lays them over the job's own folder. Anything else is the variable that names a folder with them. */
  into: string;
  /** For `work`: only these of the files that the earlier job wrote. */
  globs?: string[];
  /** Each task gets the files of the earlier sweep's task with its own index. */
  isPerTask?: boolean;
  /** The job is the earlier one's next attempt, so it also takes over its log and its counts of attempts and failures. */
  continues?: boolean;
}

/** The variable that names the folder of a needed job. */
export function variableForNeed(name: string): string {
  return `SORTIE_FROM_${name.toUpperCase().replace(/[^A-Z0-9]/g, '_')}`;
}
