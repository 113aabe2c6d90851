import { isDeepStrictEqual } from 'node:util';
import type { StepRequest } from '../../config/pipeline.ts';
import { isKind } from '../../errors.ts';
import { projectHash } from '../../ledger/ledger.ts';
import { hasStem, idStem } from '../../model/id.ts';
import { publicId } from '../../model/race.ts';
import { type JobRecord, lanesOrSelf } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { fieldsThatDiffer } from '../admit/same-request.ts';
import type { Context } from '../context.ts';
import { refreshed } from '../current.ts';
import { whyFilesAreGone } from '../handoff/index.ts';
import { toJob } from '../job.ts';
import { winnerOr } from '../race/entrants.ts';
import type { Content, Contents } from './content.ts';

/** How many of a step's earlier jobs are looked at. */
const RECENT_JOBS = 200;
const SHOWN_NAMES = 3;

/** These have no bearing on what a job computes, or are compared by themselves. */
const BESIDE_THE_POINT = ['key', 'onPull', 'needs', 'from', 'resumes', 'checkpoint', 'passedVariables'] as const;
/** These say where, when and for how long. A run that was resumed had good reason to differ in them. */
const PLACEMENT = [
  'after',
  'timeSeconds',
  'queue',
  'account',
  'priority',
  'requeue',
  'retries',
  'memoryBytes',
  'outputDir',
] as const;

/** A step in one of its places, as it would be submitted now. */
export type Target = Content & Pick<Submission, 'cluster'>;

export interface Verdict {
  reused?: JobRecord;
  because: string;
}

type Wanted = Pick<StepRequest, 'inputs' | 'request'> & { targets: Target[]; isFresh: boolean };

/** Finds the latest job that did all that this step would do now. */
export async function findReusable(context: Context, contents: Contents, step: Wanted): Promise<Verdict> {
  const { targets, isFresh } = step;
  const { name, key } = (targets[0] as Target).spec;
  const reasons: string[] = [];
  for (const earlier of earlierJobs(context, name)) {
    const isOwn = key !== undefined && earlier.spec.key === key;
    if (isFresh && !isOwn) continue;
    const because =
      (await differenceFrom(context, contents, step, earlier)) ?? (await whyUnusable(context, earlier, isOwn));
    const how = isOwn ? 'was submitted with this key' : 'succeeded with the same settings and files';
    if (!because) return { reused: earlier, because: `${earlier.id} ${how}.` };
    reasons.push(because);
  }
  return { because: isFresh ? '--fresh runs every step.' : (reasons[0] ?? 'It has not run before.') };
}

/** A job that was resumed is the work of all in its line. One of them must have had the step's very placement. */
async function differenceFrom(
  context: Context,
  contents: Contents,
  step: Wanted,
  latest: JobRecord,
): Promise<string | undefined> {
  const { targets } = step;
  const { spec } = targets[0] as Target;
  // An edit to a table's hook is not worth a run, but a flag must not come to nothing.
  if (step.request.onPull && spec.onPull && !isDeepStrictEqual(latest.spec.onPull, spec.onPull))
    return `${latest.id} did not have this --on-pull.`;
  const line: JobRecord[] = [];
  for (let job: JobRecord | undefined = latest; job; job = forerunnerOf(context, job)) {
    line.push(job);
    const difference =
      needsDifference(job, spec.needs ?? {}) ??
      fromDifference(context, job, spec) ??
      settingsDifference(job, targets, latest.spec.resumes !== undefined) ??
      (await contentDifference(contents, step, job, targets));
    if (difference) return job === latest ? difference : `${latest.id} goes on from ${job.id}. ${difference}`;
  }
  const { resumes } = (line.at(-1) as JobRecord).spec;
  if (resumes !== undefined) return `${latest.id} goes on from ${resumes}, of which this machine has no record.`;
  const differences = line.map((job) => settingsDifference(job, targets, false));
  return differences.every(Boolean) ? differences[0] : undefined;
}

function forerunnerOf(context: Context, { spec: { resumes } }: JobRecord): JobRecord | undefined {
  try {
    return resumes === undefined ? undefined : context.find(resumes);
  } catch (error) {
    if (!isKind(error, 'usage')) throw error;
    return undefined;
  }
}

/** A name in `from` means the latest job that has it. */
function fromDifference(context: Context, earlier: JobRecord, { from }: JobSpec): string | undefined {
  const id = from === undefined ? undefined : publicId(winnerOr(context.ledger, context.find(from)));
  if (id === earlier.from?.id) return undefined;
  return id
    ? `${earlier.id} did not have the folder of ${id}.`
    : `${earlier.id} had the folder of ${earlier.from?.id}.`;
}

function* earlierJobs({ ledger, places }: Context, name: string): Generator<JobRecord, void> {
  const [project, stem] = [projectHash(places.project), idStem(name)];
  const entries = ledger.entries().filter((entry) => entry.projectHash === project && hasStem(entry.id, stem));
  for (const { file } of entries.slice(0, RECENT_JOBS))
    yield* ledger.readAll([file]).filter((record) => record.spec.name === name && publicId(record) === record.id);
}

function settingsDifference(earlier: JobRecord, targets: Target[], isResumed: boolean): string | undefined {
  const places = lanesOrSelf(earlier);
  const [was, is] = [places, targets].map((some) => some.map(({ cluster }) => cluster.name).join(','));
  if (was !== is && !isResumed) return `${earlier.id} was for ${was}, and this is for ${is}.`;
  const ignored = Object.fromEntries([...BESIDE_THE_POINT, ...(isResumed ? PLACEMENT : [])].map((key) => [key]));
  const bare = (spec: JobSpec): JobSpec => JSON.parse(JSON.stringify({ ...spec, ...ignored }));
  const changed = targets.flatMap(({ spec }, index) => {
    const stored = (places[index] ?? earlier).spec;
    const fields = fieldsThatDiffer(bare(stored), bare(spec));
    const secrets = spec.secretNames.filter((name) => stored.secretDigests?.[name] !== spec.secretDigests?.[name]);
    return fields.length ? fields : secrets;
  });
  return changed.length ? `It differs from ${earlier.id} in: ${listed([...new Set(changed)])}.` : undefined;
}

function needsDifference(earlier: JobRecord, needs: Record<string, string>): string | undefined {
  const had = earlier.spec.needs ?? {};
  const changed = Object.keys({ ...had, ...needs }).filter((name) => had[name] !== needs[name]);
  return changed.length ? `${earlier.id} did not have this job of ${listed(changed)}.` : undefined;
}

async function contentDifference(
  contents: Contents,
  step: Wanted,
  earlier: JobRecord,
  targets: Target[],
): Promise<string | undefined> {
  for (const [index, target] of targets.entries()) {
    if (target.spec.sync === 'none') return 'It runs in a folder on the cluster, whose changes sortie cannot see.';
    const changed = await contents.changes(step, lanesOrSelf(earlier)[index] ?? earlier, target);
    if (!changed) return `This machine no longer has the code of ${earlier.id}.`;
    if (changed.length) return `${listed(changed)} ${changed.length > 1 ? 'have' : 'has'} changed since ${earlier.id}.`;
  }
  return undefined;
}

async function whyUnusable(context: Context, known: JobRecord, mayBeUnderWay: boolean): Promise<string | undefined> {
  const record = toJob(context.ledger, known).exitCode === null ? await refreshed(context, known) : known;
  const { state, exitCode, lostResults } = toJob(context.ledger, record);
  if (exitCode === null) return mayBeUnderWay ? undefined : `${known.id} is not over (${state}).`;
  if (state !== 'succeeded') return `${known.id} did not succeed (${state}).`;
  const gone = lostResults ?? (await whyFilesAreGone(context, record));
  return gone && `The files of ${known.id} are gone. ${gone}`;
}

export function listed(names: string[]): string {
  const more = names.length > SHOWN_NAMES ? ` and ${names.length - SHOWN_NAMES} more` : '';
  return names.slice(0, SHOWN_NAMES).join(', ') + more;
}
