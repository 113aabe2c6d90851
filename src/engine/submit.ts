import {
  type Config,
  type JobRequest,
  loadConfig,
  type ResolvedJob,
  requireHonoured,
  resolveTargets,
} from '../config/index.ts';
import { SortieError, usageError } from '../errors.ts';
import type { JobRecord } from '../model/record.ts';
import type { Submission } from '../model/run.ts';
import { snapshotCommit, takeSnapshot } from '../snapshot/index.ts';
import { sleep } from '../system/time.ts';
import { spectate } from './background/spectate.ts';
import { linkChain } from './chain.ts';
import { checkAndConfirm } from './checks/index.ts';
import { type Context, withContext } from './context.ts';
import { readSource, sendsCommitAsSnapshot, snapshotRequest } from './freeze.ts';
import { type Job, toJob } from './job.ts';
import { checkNames, draft, planOn } from './preflight.ts';
import { fieldOf, isDecided, isRace, type RaceRecord } from './race/field.ts';
import { resolveLanes } from './race/lanes.ts';
import { startRace } from './race/start.ts';
import { reach } from './reach.ts';
import { refresh } from './refresh.ts';
import { refuseOtherRequest } from './same-request.ts';
import { type Bind, send } from './send.ts';
import { refuseForSeveral, resolveSingle, type SubmitOptions } from './submit-options.ts';

/** Submits a job, and returns as soon as a cluster has accepted it. A race goes on in a process of its own. */
export function submit(request: JobRequest, options: SubmitOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const { targets, start } = await prepare(context, config, request, options);
    const key = targets[0]?.spec.key;
    if (key === undefined) return toJob(context.ledger, await start(() => {}));
    const once = async (first: JobRecord | undefined, bind: Bind): Promise<JobRecord> => {
      // A submission that no cluster took does not use up its key.
      if (!first || !(await wasAccepted(context, first))) return start(bind);
      refuseOtherRequest(key, first, targets);
      context.note(`The key ${key} was used for ${first.id}, so nothing new is submitted.`);
      return context.ledger.reread(first);
    };
    return toJob(context.ledger, await context.ledger.withKey(config.project, key, once, context.signal));
  });
}

async function prepare(
  context: Context,
  config: Config,
  request: JobRequest,
  options: SubmitOptions,
): Promise<{ targets: ResolvedJob[]; start(bind: Bind): Promise<JobRecord> }> {
  const contenders = resolveTargets(config, request);
  if (!contenders) {
    const resolved = resolveSingle(config, request, options);
    return { targets: [resolved], start: (bind) => submitNew(context, config, resolved, bind) };
  }
  refuseForSeveral(options, 'a race');
  const places = { ...contenders, ...(await resolveLanes(context, config, request, contenders)) };
  for (const note of requireHonoured(places.lanes)) context.note(note);
  return { targets: places.lanes, start: (bind) => startRace(context, config, places, bind) };
}

async function submitNew(context: Context, config: Config, resolved: ResolvedJob, bind: Bind): Promise<JobRecord> {
  const over = new AbortController();
  try {
    return await freezeAndSend(context, config, resolved, bind, over.signal);
  } finally {
    over.abort();
  }
}

/** `over` ends what is still going on by then: the other of logging in and packing, or a channel that was not needed. */
async function freezeAndSend(
  context: Context,
  config: Config,
  resolved: ResolvedJob,
  bind: Bind,
  over: AbortSignal,
): Promise<JobRecord> {
  const { cluster, spec, secrets } = resolved;
  const drafted = draft(config, resolved);
  // Before any contact, to refuse a bad request at once. Its notes wait for what the cluster turns out to be.
  await planOn(context, drafted);
  await linkChain(context.reportingTo({ onNote: undefined }), drafted);
  if (resolved.doubt && context.options.confirm && !(await context.options.confirm(resolved.doubt)))
    throw usageError('The sweep was not confirmed, so nothing was submitted.');
  await checkAndConfirm(context, [drafted]);
  const step = context.alsoStoppedBy(over);
  const [backend, source, snapshot] = await Promise.all([
    reach(step, config, cluster).then(async (reached) => {
      await reached.connection.openAhead?.(over);
      return reached;
    }),
    readSource(context, spec),
    spec.sync === 'snapshot' ? takeSnapshot(snapshotRequest(config, cluster, spec), step.watcher) : undefined,
  ]);
  await checkNames(context, backend, drafted);
  const surveyed = { ...drafted, cluster: await context.survey(cluster, spec) };
  for (const note of [...resolved.notes, ...(await planOn(context, surveyed)).notes]) context.note(note);
  const frozen: Submission = {
    ...surveyed,
    ...source,
    snapshot:
      source.git && sendsCommitAsSnapshot(backend, spec)
        ? await snapshotCommit(snapshotRequest(config, cluster, spec), source.git, context.signal)
        : snapshot,
  };
  return send(context, backend, frozen, secrets, bind);
}

/** Waits until it is known whether a submission that was cut off went through. */
async function wasAccepted(context: Context, first: JobRecord): Promise<boolean> {
  if (isRace(first)) {
    const isPlaced = (race: RaceRecord): boolean =>
      fieldOf(context.ledger, race).some(({ record }) => record?.placement);
    return isPlaced(await spectate(context, first, (race) => isPlaced(race) || isDecided(race)));
  }
  for (let record = first; ; await sleep(1000, context.signal)) {
    await refresh(context, [record]);
    record = context.ledger.reread(record);
    if (record.status.state !== 'submitting')
      return record.placement !== undefined || (Boolean(record.isHeld) && !record.removed);
    if (record.staleBecause) {
      throw new SortieError(
        'unreachable',
        `It is not known whether ${record.id} was submitted: ${record.staleBecause}`,
        'Try again when the cluster answers.',
      );
    }
  }
}
