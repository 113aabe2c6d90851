import { type Config, type JobRequest, loadConfig, type ResolvedJob, resolveJob } from '../config/index.ts';
import { isKind, SortieError, usageError } from '../job/errors.ts';
import { newJobId } from '../job/id.ts';
import type { JobRecord, Submission } from '../job/record.ts';
import { previewSnapshot, snapshotCommit, takeSnapshot } from '../snapshot/index.ts';
import { withLock } from '../system/lock.ts';
import { sleep } from '../system/time.ts';
import { type Context, type Options, withContext } from './context.ts';
import { deliver } from './deliver.ts';
import { readSource, snapshotRequest } from './freeze.ts';
import { handOver } from './hand-over.ts';
import { type Job, toJob } from './job.ts';
import { reach } from './reach.ts';
import { refresh, senderLock } from './refresh.ts';

/** What `submit` would do. */
export interface DryRun {
  /** A real submission gets another suffix. */
  id: string;
  cluster: string;
  /** The exact request to the scheduler, and the job's command with its environment. No secret value is in it. */
  request: string;
  /** What the snapshot would hold, or `null` if the job takes none. */
  upload: { files: number; bytes: number; paths: string[]; largest: { path: string; bytes: number }[] } | null;
}

/** Submits a job, and returns as soon as the cluster has accepted it. */
export function submit(request: JobRequest, options: Options = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const resolved = resolveJob(config, request);
    const { key } = resolved.spec;
    if (key === undefined) return toJob(await submitNew(context, config, resolved, () => {}));
    const once = async (first: JobRecord | undefined, bind: (record: JobRecord) => void): Promise<JobRecord> => {
      const earlier = first && (await settled(context, first));
      // A submission that no cluster took does not use up its key.
      if (!earlier?.placement) return submitNew(context, config, resolved, bind);
      context.note(`The key ${key} was used for ${earlier.id}, so nothing new is submitted.`);
      return earlier;
    };
    return toJob(await context.ledger.withKey(config.project, key, once, context.signal));
  });
}

/** The first half of `submit`. It changes nothing anywhere. */
export function dryRun(request: JobRequest, options: Options = {}): Promise<DryRun> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const resolved = resolveJob(config, request);
    const { cluster, spec } = resolved;
    const job = { ...draft(config, resolved), ...(await readSource(context, spec)) };
    await context.survey(cluster).catch((error) => {
      if (!isKind(error, 'unreachable', 'login', 'usage')) throw error;
      context.note(`${error.message}\nThis request lacks whatever depends on the cluster's answer.`);
    });
    const { text } = await plan(context, job, resolved);
    const upload =
      spec.sync === 'snapshot' ? await previewSnapshot(snapshotRequest(config, cluster, spec), context.watcher) : null;
    return { id: job.id, cluster: cluster.name, request: text, upload };
  });
}

function draft({ project }: Config, { cluster, spec }: ResolvedJob): Submission {
  return { id: newJobId(spec.name), project, cluster, spec, submittedAt: new Date().toISOString() };
}

async function plan(context: Context, job: Submission, toTell?: ResolvedJob): Promise<{ text: string }> {
  const backend = await context.backend(job.cluster);
  if (job.spec.retries && !backend.capabilities.retries)
    throw usageError(`${job.cluster.name} does not retry jobs.`, 'Leave out --retries.');
  const made = backend.plan(job);
  if (toTell) for (const note of [...toTell.notes, ...made.notes]) context.note(note);
  return made;
}

async function submitNew(
  context: Context,
  config: Config,
  resolved: ResolvedJob,
  bind: (record: JobRecord) => void,
): Promise<JobRecord> {
  const { cluster, spec, secrets } = resolved;
  const drafted = draft(config, resolved);
  // Before any contact, to refuse a bad request at once. Its notes wait for what the cluster turns out to be.
  await plan(context, drafted);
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
  await plan(context, drafted, resolved);
  const [missing] = spec.secretsFrom ? await backend.missingSecrets(spec.secretsFrom, context.signal) : [];
  if (missing) {
    throw usageError(
      `${cluster.name} has no stored secret ${missing}.`,
      `Store it: sortie secret sync ${missing} KEY... --on ${cluster.name}`,
    );
  }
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
async function settled(context: Context, first: JobRecord): Promise<JobRecord> {
  for (let record = first; ; await sleep(1000, context.signal)) {
    await refresh(context, [record]);
    record = context.ledger.reread(record);
    if (record.status.state !== 'submitting') return record;
    if (record.staleBecause) {
      throw new SortieError(
        'unreachable',
        `It is not known whether ${record.id} was submitted: ${record.staleBecause}`,
        'Try again when the cluster answers.',
      );
    }
  }
}
