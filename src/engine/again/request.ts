import { existsSync } from 'node:fs';
import {
  type Config,
  type JobRequest,
  loadConfig,
  type ResolvedJob,
  resolveRerun,
  type Targets,
  targetsOfRerun,
} from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import type { Lane } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Earlier } from '../admit/freeze.ts';
import type { Context } from '../context.ts';
import { findEarlierSweep } from '../for-each.ts';
import { type Choice, chooseForRerun, chooseForResume } from './choose.ts';
import {
  type EarlierJob,
  findEarlier,
  frozenOf,
  requireLocalSources,
  requireNamedSecrets,
  type Verb,
  withoutClaims,
} from './earlier.ts';

interface Changes extends Omit<JobRequest, 'job' | 'fresh'> {
  /** Send the project's folder as it is now, and not the earlier snapshot. */
  currentCode?: boolean;
}

/** What a rerun changes. Each field beats the earlier job's setting. */
export interface RerunRequest extends Changes {
  /** Of a sweep, only the tasks that did not succeed. */
  failed?: boolean;
}

/** What a resumed job changes. Each field beats the earlier job's setting. */
export interface ResumeRequest extends Changes {
  /** Of a sweep, also the tasks that succeeded. */
  all?: boolean;
}

/** A new job that is made from an earlier one, ready to be settled for each of its places. */
export interface RequestAgain {
  config: Config;
  targets: Targets | undefined;
  /** `on` is one of `targets`. */
  resolve(on?: string): ResolvedJob;
  earlier: Earlier | undefined;
  /** The job that it is made from. */
  record: JobRecord;
}

export async function requestAgain(
  context: Context,
  verb: Verb,
  word: string | undefined,
  { failed, all, currentCode, ...changes }: RerunRequest & ResumeRequest,
): Promise<RequestAgain> {
  if (verb === 'rerun' ? all : failed)
    throw usageError(
      `${verb} has no ${verb === 'rerun' ? 'all' : 'failed'}: that is what it does by default.`,
      'Leave it out.',
    );
  const job = await findEarlier(context, verb, word);
  const awaited = [changes.after ?? [], changes.afterAny ?? []].flat();
  const choice =
    verb === 'rerun' ? chooseForRerun(context, job, failed) : chooseForResume(context, job, { all, awaited });
  const earlier = currentCode ? undefined : frozenOf(context, job);
  const { spec, from, isAdopted } = job.record;
  const ofFrom = changes.from === undefined ? (from?.id ?? spec.from) : undefined;
  if (isAdopted)
    requireLocalSources(context, job, [ofFrom, spec.forEach, choice.resumes, ...Object.values(spec.needs ?? {})]);
  const request = { ...changes, on: changes.on ?? job.on };
  const config = configFor(context, job, currentCode);
  const { forEach } = changes;
  if (forEach !== undefined) config.earlierSweep = await findEarlierSweep(context, forEach);
  if (verb === 'resume' && spec.outputDir && !changes.outputDir)
    choice.notes.push(`${spec.outputDir} is for the results of ${job.id}, so this job's go to sortie-runs.`);
  if (earlier && spec.sync !== 'none' && (changes.command?.length || changes.script || changes.template))
    choice.notes.push(`The job has the code of ${job.id}. For the folder as it is now, add --current-code.`);
  const resolve = (on?: string): ResolvedJob =>
    resolveFrom(
      config,
      job,
      { ...request, on: on ?? request.on },
      { ...choice, currentCode, isLane: on !== undefined },
    );
  return { config, targets: targetsOfRerun(config, request), resolve, earlier, record: job.record };
}

/** That of the earlier job's project. Paths in the request still start from the current folder. */
function configFor({ options, places }: Context, { id, record }: EarlierJob, currentCode: boolean | undefined): Config {
  const { project } = record;
  if (project === places.project) return loadConfig(options);
  if (currentCode)
    throw usageError(`--current-code sends this project, and ${id} is of ${project}.`, 'Change to that folder.');
  const config = loadConfig({ ...options, project: undefined, cwd: existsSync(project) ? project : options.cwd });
  return { ...config, project, cwd: places.cwd };
}

function resolveFrom(
  config: Config,
  job: EarlierJob,
  request: JobRequest,
  { resumes, notes, ...choices }: Choice & { currentCode: boolean | undefined; isLane: boolean },
): ResolvedJob {
  const { record } = job;
  const { cluster, spec: ofLane } = laneFor(job, request.on);
  // The word that the user gave may mean another job by now.
  const from = record.from?.id ?? ofLane.from;
  const spec = { ...(record.isAdopted ? withoutClaims(ofLane) : ofLane), from, resumes };
  const resolved = resolveRerun(config, { cluster, spec }, request, choices);
  if (record.isAdopted) requireNamedSecrets(job, resolved.spec);
  // The earlier job was content with its source's folder, however that job ended.
  if (from && request.from === undefined && spec.after?.some(({ isAnyEnd }) => isAnyEnd))
    resolved.spec.after = [...(resolved.spec.after ?? []), { job: from, isAnyEnd: true }];
  return { ...resolved, notes: [...notes, ...resolved.notes] };
}

/** In a place that the job had before, it keeps the settings that it had there. */
function laneFor({ lanes }: EarlierJob, on: JobRequest['on']): Lane {
  const place = on === undefined ? undefined : String(on).trim();
  const [cluster] = place?.split('/') ?? [];
  return (
    lanes.findLast(({ name }) => name === place) ?? lanes.find((lane) => lane.cluster.name === cluster) ?? lanes[0]
  );
}
