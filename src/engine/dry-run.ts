import type { Config, ResolvedJob } from '../config/index.ts';
import { isKind } from '../errors.ts';
import { paramsJson } from '../model/params.ts';
import { entrantId } from '../model/race.ts';
import type { Submission } from '../model/run.ts';
import { pointOf, type Sweep, taskIds } from '../model/sweep.ts';
import { previewSnapshot } from '../snapshot/index.ts';
import { type Values, valuesFrom, valuesFromLeaves } from '../text/as-written.ts';
import { frozenFor, readSource, snapshotRequest } from './admit/freeze.ts';
import type { Admission } from './admit/index.ts';
import type { ResolvedLane } from './admit/lanes.ts';
import { draft, planOn } from './admit/preflight.ts';
import { heldDetail, linkChain, mustBeHeld, stagingDetail } from './chain.ts';
import type { Context } from './context.ts';
import { shardsForDryRun } from './spread/submission.ts';

type Earlier = Admission['earlier'];

/** What `submit` would do. */
export interface DryRun {
  /** A real submission gets another suffix. */
  id: string;
  /** For a race, its places with commas between them. */
  cluster: string;
  /** The exact request to each scheduler, and the job's command with its environment. No secret value is in it. */
  request: string;
  /** What the job finds in `SORTIE_PARAMS`, and what each task of a sweep has on top, by dotted key. */
  params: Values;
  points: Values[];
  /** The id of the task of each point. */
  taskIds: number[];
  /** What the snapshot would hold, or `null` if the job takes none. */
  upload: { files: number; bytes: number; paths: string[]; largest: { path: string; bytes: number }[] } | null;
}

/** What `admit` would do. */
export async function dryRunOf(context: Context, config: Config, admission: Admission): Promise<DryRun> {
  const { earlier } = admission;
  if ('resolved' in admission) {
    const { resolved } = admission;
    const job = draft(config, resolved);
    const request = await requestOf(context, job, resolved, earlier);
    return {
      id: job.id,
      cluster: job.cluster.name,
      request,
      ...(await contentOf(context, config, [resolved], earlier)),
    };
  }
  const { lanes, excluded } = admission;
  for (const { name, refusal } of excluded) context.note(`${name} is left out: ${refusal.message}`);
  const { id, submittedAt } = draft(config, lanes[0] as ResolvedLane);
  const describe = async (lane: ResolvedLane, index: number): Promise<string> => {
    const job = { ...draft(config, lane), id: entrantId(id, index + 1), entrant: { id, submittedAt } };
    return `# Entrant ${lane.name}\n${await requestOf(context, job, lane, earlier)}`;
  };
  const describeShard = async ({ lane, job }: { lane: number; job: Submission }): Promise<string> => {
    const resolved = lanes[lane] as ResolvedLane;
    return `# Tasks ${job.spec.sweep?.only} on ${resolved.name}\n${await requestOf(context, job, resolved, earlier)}`;
  };
  const whole = { ...draft(config, lanes[0] as ResolvedLane), id };
  const parts = whole.spec.sweep
    ? (await shardsForDryRun(context, whole, lanes)).map(describeShard)
    : lanes.map(describe);
  return {
    id,
    cluster: lanes.map(({ name }) => name).join(','),
    request: (await Promise.all(parts)).join('\n'),
    ...(await contentOf(context, config, lanes, earlier)),
  };
}

/** The first target's parameters, and the first snapshot that any target takes. */
async function contentOf(context: Context, config: Config, targets: ResolvedJob[], earlier: Earlier) {
  const { spec } = targets[0] as ResolvedJob;
  const uploader = !earlier && targets.find((target) => target.spec.sync === 'snapshot');
  const request = uploader && snapshotRequest(config, uploader.cluster, uploader.spec);
  return {
    params: valuesFrom(paramsJson(spec)),
    points: taskIds(spec).map((task) => valuesFromLeaves(pointOf(spec.sweep as Sweep, task))),
    taskIds: [...taskIds(spec)],
    upload: request ? await previewSnapshot(request, context.watcher) : null,
  };
}

async function requestOf(
  context: Context,
  drafted: Submission,
  { notes }: ResolvedJob,
  earlier: Earlier,
): Promise<string> {
  const source = earlier ? frozenFor(earlier, drafted) : await readSource(context, drafted.spec);
  const job = { ...drafted, ...source, ...(await linkChain(context, drafted)) };
  if (mustBeHeld(job)) context.note(heldDetail(context.ledger, job) ?? stagingDetail(context.ledger, job));
  await context.survey(job.cluster).catch((error) => {
    if (!isKind(error, 'unreachable', 'login', 'usage')) throw error;
    context.note(`${error.message}\nThis request lacks whatever depends on the cluster's answer.`);
  });
  const plan = await planOn(context, job);
  for (const note of [...notes, ...plan.notes]) context.note(note);
  return plan.text;
}
