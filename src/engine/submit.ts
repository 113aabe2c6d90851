import {
  type Config,
  type JobRequest,
  loadConfig,
  type ResolvedJob,
  resolveContenders,
  resolveJob,
} from '../config/index.ts';
import { SortieError } from '../job/errors.ts';
import type { JobRecord } from '../job/record.ts';
import { snapshotCommit, takeSnapshot } from '../snapshot/index.ts';
import { withLock } from '../system/lock.ts';
import { sleep } from '../system/time.ts';
import { checkAndConfirm } from './checks/index.ts';
import { type Context, type Options, withContext } from './context.ts';
import { deliver } from './deliver.ts';
import { readSource, snapshotRequest } from './freeze.ts';
import { handOver } from './hand-over.ts';
import { type Job, toJob } from './job.ts';
import { senderLock } from './locks.ts';
import { draft, planOn, requireStoredSecrets } from './preflight.ts';
import { fieldOf, isDecided, isRace, type RaceRecord } from './race/field.ts';
import { resolveLanes } from './race/lanes.ts';
import { spectate } from './race/spectate.ts';
import { startRace } from './race/start.ts';
import { reach } from './reach.ts';
import { refresh } from './refresh.ts';

type Bind = (record: JobRecord) => void;

/** Submits a job, and returns as soon as a cluster has accepted it. A race goes on in a process of its own. */
export function submit(request: JobRequest, options: Options = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const { key, send } = await prepare(context, config, request);
    if (key === undefined) return toJob(context.ledger, await send(() => {}));
    const once = async (first: JobRecord | undefined, bind: Bind): Promise<JobRecord> => {
      // A submission that no cluster took does not use up its key.
      if (!first || !(await wasAccepted(context, first))) return send(bind);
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
): Promise<{ key: string | undefined; send(bind: Bind): Promise<JobRecord> }> {
  const contenders = resolveContenders(config, request);
  if (!contenders) {
    const resolved = resolveJob(config, request);
    return { key: resolved.spec.key, send: (bind) => submitNew(context, config, resolved, bind) };
  }
  const places = { ...contenders, ...(await resolveLanes(context, config, request, contenders)) };
  return { key: places.lanes[0]?.spec.key, send: (bind) => startRace(context, config, places, bind) };
}

async function submitNew(context: Context, config: Config, resolved: ResolvedJob, bind: Bind): Promise<JobRecord> {
  const { cluster, spec, secrets } = resolved;
  const drafted = draft(config, resolved);
  // Before any contact, to refuse a bad request at once. Its notes wait for what the cluster turns out to be.
  await planOn(context, drafted);
  await checkAndConfirm(context, [drafted]);
  // Logging in and packing overlap. Either one's failure stops the other.
  const failure = new AbortController();
  const step = context.alsoStoppedBy(failure.signal);
  const [backend, source, snapshot] = await Promise.all([
    reach(step, config, cluster),
    readSource(context, spec),
    spec.sync === 'snapshot' ? takeSnapshot(snapshotRequest(config, cluster, spec), step.watcher) : undefined,
  ]).catch((error) => {
    failure.abort();
    throw error;
  });
  for (const note of [...resolved.notes, ...(await planOn(context, drafted)).notes]) context.note(note);
  await requireStoredSecrets(context, backend, drafted);
  const record: JobRecord = {
    ...drafted,
    ...source,
    cluster: await context.survey(cluster),
    snapshot:
      spec.sync === 'git' && source.git && !backend.capabilities.checksOutGit
        ? await snapshotCommit(snapshotRequest(config, cluster, spec), source.git, context.signal)
        : snapshot,
    status: { state: 'submitting', attempt: 1 },
  };
  const accepted = await withLock(senderLock(context, record), () => {
    bind(record);
    context.ledger.add(record);
    return deliver(context, backend, record, secrets);
  });
  return handOver(context, backend, accepted);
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
    if (record.status.state !== 'submitting') return record.placement !== undefined;
    if (record.staleBecause) {
      throw new SortieError(
        'unreachable',
        `It is not known whether ${record.id} was submitted: ${record.staleBecause}`,
        'Try again when the cluster answers.',
      );
    }
  }
}
