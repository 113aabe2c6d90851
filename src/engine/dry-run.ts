import { type Config, type JobRequest, loadConfig, type ResolvedJob } from '../config/index.ts';
import { isKind } from '../errors.ts';
import { paramsJson } from '../model/params.ts';
import { entrantId } from '../model/race.ts';
import type { Submission } from '../model/run.ts';
import type { JobSpec } from '../model/spec.ts';
import { pointOf, type Sweep, taskIds } from '../model/sweep.ts';
import { previewSnapshot } from '../snapshot/index.ts';
import { type Values, valuesFrom, valuesFromLeaves } from '../text/as-written.ts';
import { readSource, snapshotRequest } from './admit/freeze.ts';
import type { ResolvedLane } from './admit/lanes.ts';
import type { SubmitOptions } from './admit/options.ts';
import { draft, planOn } from './admit/preflight.ts';
import { heldDetail, linkChain, mustBeHeld } from './chain.ts';
import { type Context, withContext } from './context.ts';
import { resolveRequest } from './submit.ts';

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

/** The first half of `submit`. It changes nothing anywhere. */
export function dryRun(request: JobRequest, options: SubmitOptions = {}): Promise<DryRun> {
  return withContext({ ...options, changesNothing: true }, async (outer) => {
    const context = outer.notingOnce();
    const config = loadConfig(options);
    const admission = await resolveRequest(context, config, request, options);
    if ('resolved' in admission) {
      const { resolved } = admission;
      const job = draft(config, resolved);
      const text = await requestOf(context, job, resolved);
      return {
        id: job.id,
        cluster: job.cluster.name,
        request: text,
        ...valuesOf(job.spec),
        upload: await uploadOf(context, config, resolved),
      };
    }
    const { lanes, excluded } = admission;
    for (const { name, refusal } of excluded) context.note(`${name} is left out: ${refusal.message}`);
    const { id, submittedAt } = draft(config, lanes[0] as ResolvedLane);
    const describe = async (lane: ResolvedLane, index: number): Promise<string> => {
      const job = { ...draft(config, lane), id: entrantId(id, index + 1), entrant: { id, submittedAt } };
      return `# Entrant ${lane.name}\n${await requestOf(context, job, lane)}`;
    };
    return {
      id,
      cluster: lanes.map(({ name }) => name).join(','),
      request: (await Promise.all(lanes.map(describe))).join('\n'),
      ...valuesOf((lanes[0] as ResolvedLane).spec),
      upload: await uploadOf(
        context,
        config,
        lanes.find(({ spec }) => spec.sync === 'snapshot'),
      ),
    };
  });
}

function valuesOf(spec: JobSpec): Pick<DryRun, 'params' | 'points' | 'taskIds'> {
  const pointAt = (task: number): Values => valuesFromLeaves(pointOf(spec.sweep as Sweep, task));
  return {
    params: valuesFrom(paramsJson(spec)),
    points: taskIds(spec).map(pointAt),
    taskIds: [...taskIds(spec)],
  };
}

async function requestOf(context: Context, drafted: Submission, { notes }: ResolvedJob): Promise<string> {
  const job = { ...drafted, ...(await readSource(context, drafted.spec)), ...(await linkChain(context, drafted)) };
  if (mustBeHeld(job)) context.note(heldDetail(context.ledger, job) ?? '');
  await context.survey(job.cluster).catch((error) => {
    if (!isKind(error, 'unreachable', 'login', 'usage')) throw error;
    context.note(`${error.message}\nThis request lacks whatever depends on the cluster's answer.`);
  });
  const plan = await planOn(context, job);
  for (const note of [...notes, ...plan.notes]) context.note(note);
  return plan.text;
}

async function uploadOf(context: Context, config: Config, job: ResolvedJob | undefined): Promise<DryRun['upload']> {
  return job?.spec.sync === 'snapshot'
    ? previewSnapshot(snapshotRequest(config, job.cluster, job.spec), context.watcher)
    : null;
}
