import type { JobSpec } from './spec.ts';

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
  /** The job is the earlier one's next attempt, so it also takes over its log and its count of failures. */
  continues?: boolean;
  /**
   * Set if the job finds the earlier one's folder by itself, so that nothing is staged. `prefix` leads from there to
   * the project. `tasks`, as `0-3,7`, is for a whole sweep.
   */
  inPlace?: { prefix?: string; tasks?: string };
}

export const WORK = 'work';
export const FROM_VARIABLE = 'SORTIE_FROM';

/** Folders of the earlier job's that are no part of its work: they belong to its checkout, or to its cluster's software. */
const NEVER_INHERITED = ['.git', '**/.venv', '**/.pixi', '**/.tox', '**/node_modules'];

type Heir = { project: string; submittedAt: string; handoffs?: Handoff[]; from?: { id: string; prefix?: string } };

/** A record of release 0.1 has only `from`, and no time by which to look that job up. */
export function handoffsOf({ project, handoffs, from }: Heir): Handoff[] {
  if (handoffs || !from) return handoffs ?? [];
  return [{ id: from.id, project, submittedAt: '', into: FROM_VARIABLE, inPlace: { prefix: from.prefix } }];
}

/** The handoff whose files are laid over the job's own folder. */
export function inheritanceOf(job: Heir): Handoff | undefined {
  return job.handoffs?.find(({ into }) => into === WORK);
}

/** The name under which a handoff's files are staged. Two variables that name one folder share it. */
export function slotOf(job: Heir, handoff: Handoff): string {
  const isAlike = ({ id, into, isPerTask }: Handoff): boolean =>
    id === handoff.id && isPerTask === handoff.isPerTask && (into === WORK) === (handoff.into === WORK);
  return (handoffsOf(job).find(isAlike) ?? handoff).into;
}

/** The handoffs whose files this machine must put on the job's cluster before it sends the job. */
export function handoffsToStage(job: Heir): Handoff[] {
  return handoffsOf(job).filter((handoff) => !handoff.inPlace && slotOf(job, handoff) === handoff.into);
}

/** Globs of what a job never inherits. It makes its own `links`, which may lead elsewhere on its cluster. */
export function neverInherited({ links }: Pick<JobSpec, 'links'>): string[] {
  return [...NEVER_INHERITED, ...Object.keys(links).map((name) => name.replace(/[*?[\]{}\\!]/g, '\\$&'))];
}

/** The variable that names the folder of a needed job. */
export function variableForNeed(name: string): string {
  return `${FROM_VARIABLE}_${name.toUpperCase().replace(/[^A-Z0-9]/g, '_')}`;
}
