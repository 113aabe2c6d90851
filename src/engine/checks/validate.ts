import {
  type Config,
  type JobRequest,
  type ResolvedJob,
  requireHonoured,
  resolveJob,
  resolveTargets,
  type Targets,
} from '../../config/index.ts';
import { isKind, isSetback } from '../../errors.ts';
import type { Submission } from '../../model/run.ts';
import { previewSnapshot } from '../../snapshot/index.ts';
import { checkOutputDir, type Earlier, readSource, snapshotRequest } from '../admit/freeze.ts';
import { checkNames, draft, planOn } from '../admit/preflight.ts';
import { linkChain } from '../chain.ts';
import type { Context } from '../context.ts';
import { withEarlierSweep } from '../for-each.ts';
import { reach } from '../reach.ts';
import { nowhereToLook, pathProblems, schedulerProblems } from './cluster.ts';
import { summaryOf, whyConfirm } from './cost.ts';
import { type CheckName, type Problem, problemOf } from './problems.ts';
import { schemaProblems } from './schema.ts';

/** What `submit` would run into. */
export interface Validation {
  /** Whether no place has a problem. */
  ok: boolean;
  /** One, or one for each place of a race. */
  places: PlaceValidation[];
  /** What a confirmation would show. Empty if the job cannot be described for any place. */
  summary: string;
  needsConfirming: boolean;
}

export interface PlaceValidation {
  /** As `--on` has it. */
  name: string;
  passed: CheckName[];
  problems: Problem[];
  /** The checks that could not be made. */
  unchecked: { check: CheckName; why: string }[];
}

export async function validateRequest(context: Context, loaded: Config, request: JobRequest): Promise<Validation> {
  const config = await withEarlierSweep(context, loaded, request);
  const resolve = (on = request.on): ResolvedJob => resolveJob(config, { ...request, on });
  return validatePlaces(context, { config, targets: resolveTargets(config, request), resolve, name: request.on });
}

interface Subject {
  config: Config;
  targets: Targets | undefined;
  /** `on` is one of `targets`. */
  resolve(on?: string): ResolvedJob;
  /** What to call its one place, if the job cannot be settled. */
  name?: JobRequest['on'];
  /** Set if the job does not run today's folder. */
  earlier?: Earlier;
}

export async function validatePlaces(context: Context, subject: Subject): Promise<Validation> {
  const { targets: contenders } = subject;
  // `--on all` passes over a cluster that is out of reach.
  const maySkip = contenders?.switchedOff !== undefined;
  const examined = await Promise.all(
    (contenders?.names ?? [undefined]).map((on) => examine(context, subject, on, maySkip)),
  );
  const targets = examined.flatMap(({ resolved }) => resolved ?? []);
  try {
    for (const note of requireHonoured(targets)) context.note(note);
  } catch (error) {
    if (!isKind(error, 'usage')) throw error;
    for (const { place } of examined) {
      place.problems.push(problemOf('request', error));
      place.passed = place.passed.filter((check) => check !== 'request');
    }
  }
  const places = examined.map(({ place }, index) => ({ ...place, name: contenders?.names[index] ?? place.name }));
  const jobs = examined.flatMap(({ job }) => job ?? []);
  return {
    ok: places.every(({ problems }) => !problems.length) && places.some(({ passed }) => passed.includes('connection')),
    places,
    summary: summaryOf(jobs),
    needsConfirming: jobs.some(({ spec }) => whyConfirm(spec)),
  };
}

async function examine(
  context: Context,
  { config, resolve, name, earlier }: Subject,
  on: string | undefined,
  maySkip: boolean,
): Promise<{ place: PlaceValidation; job?: Submission; resolved?: ResolvedJob }> {
  const sheet = new Sheet(String(on ?? name ?? 'the job'));
  const resolved = await sheet.attempt('request', async () => resolve(on));
  if (!resolved) {
    sheet.skip(['schema', 'paths', 'scheduler'], "The job's settings have to be right first.");
    return { place: sheet.result() };
  }
  const job = draft(config, resolved);
  const { cluster, spec } = job;
  sheet.name = cluster.name;
  for (const note of resolved.notes) context.note(note);
  if (earlier) await sheet.attempt('request', async () => checkOutputDir(context, spec));
  else await checkFolder(context, config, job, sheet);
  await checkEarlierJobs(context, job, sheet);
  if (spec.checks?.schemaFile) await sheet.collect('schema', () => schemaProblems(context, spec));

  const backend = await sheet.attempt('connection', () => reach(context, config, cluster), maySkip);
  // After connecting, since the plan goes by what the cluster turns out to be.
  const plan = await sheet.attempt('request', () => planOn(context, job));
  for (const note of plan?.notes ?? []) context.note(note);
  if (!backend) {
    const remote = [spec.secretsFrom && 'secrets', spec.checks?.mustExist && 'paths', 'scheduler'] as const;
    sheet.skip(
      remote.flatMap((check) => check || []),
      `${cluster.name} could not be reached.`,
    );
    return { place: sheet.result(), job, resolved };
  }
  if (spec.secretsFrom) await sheet.attempt('secrets', () => checkNames(context, backend, job));
  if (spec.checks?.mustExist) await sheet.collect('paths', () => pathProblems(context, job), nowhereToLook(job));
  const noDryRun = `${cluster.name} cannot judge a job without queueing it.`;
  if (plan) await sheet.collect('scheduler', () => schedulerProblems(context, job), noDryRun);
  else sheet.skip(['scheduler'], 'There is no request to put to it.');
  return { place: sheet.result(), job, resolved };
}

/** All that this machine can tell of the folder. */
async function checkFolder(
  context: Context,
  config: Config,
  { cluster, spec }: Submission,
  sheet: Sheet,
): Promise<void> {
  await sheet.attempt('request', () => readSource(context, spec));
  if (spec.sync === 'snapshot')
    await sheet.attempt('request', () => previewSnapshot(snapshotRequest(config, cluster, spec), context.watcher));
}

async function checkEarlierJobs(context: Context, job: Submission, sheet: Sheet): Promise<void> {
  const { spec } = job;
  if (spec.resumes) await sheet.attempt('request', () => linkChain(context, job));
  for (const word of new Set([...(spec.after ?? []).map(({ job }) => job), ...(spec.from ? [spec.from] : [])]))
    await sheet.attempt('request', async () => context.find(word));
}

/** Gathers the outcomes of one place's checks, so that no failure hides the next. */
class Sheet {
  private readonly made = new Set<CheckName>();
  private readonly problems: Problem[] = [];
  private readonly unchecked: PlaceValidation['unchecked'] = [];

  constructor(public name: string) {}

  /** An error that sortie expects is a problem, and gives `undefined`. */
  async attempt<T>(check: CheckName, work: () => Promise<T>, maySkip = false): Promise<T | undefined> {
    this.made.add(check);
    try {
      return await work();
    } catch (error) {
      if (!isSetback(error)) throw error;
      if (maySkip && isKind(error, 'unreachable', 'login')) this.skip([check], error.message);
      else this.problems.push(problemOf(check, error));
      return undefined;
    }
  }

  /** For a check that lists its problems, or gives `undefined` if it cannot be made. */
  async collect(check: CheckName, work: () => Promise<Problem[] | undefined>, whyNot = ''): Promise<void> {
    await this.attempt(check, async () => {
      const found = await work();
      if (found) this.problems.push(...found);
      else this.skip([check], whyNot);
    });
  }

  skip(checks: CheckName[], why: string): void {
    this.unchecked.push(...checks.map((check) => ({ check, why })));
  }

  result(): PlaceValidation {
    const { name, made, problems, unchecked } = this;
    const passed = [...made].filter((each) => ![...problems, ...unchecked].some(({ check }) => check === each));
    return { name, passed, problems, unchecked };
  }
}
