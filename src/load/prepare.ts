import type { LoadDriver } from '../backends/load/driver.ts';
import { WholeJobs } from '../backends/load/whole-jobs.ts';
import { loadConfig, readSecretsAgain, requireHonoured, resolveJob } from '../config/index.ts';
import { readSource, sendsCommitAsSnapshot, snapshotRequest } from '../engine/admit/freeze.ts';
import { checkNames, draft } from '../engine/admit/preflight.ts';
import type { Context } from '../engine/context.ts';
import { reach } from '../engine/reach.ts';
import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { newJobId } from '../model/id.ts';
import type { Workload } from '../model/load-plan.ts';
import type { JobSpec } from '../model/spec.ts';
import { snapshotCommit, takeSnapshot } from '../snapshot/index.ts';
import { lazy } from '../text/lazy.ts';
import { LOAD_FORMAT, type LoadRun } from './format.ts';
import {
  arrivalsOf,
  countOfRequest,
  jobRequestOf,
  type LoadRequest,
  secondsOf,
  stemOf,
  workloadOf,
} from './request.ts';

/** Settles a request into a run. It sends no workload, and writes nothing into the run's folder. */
export async function prepareRun(context: Context, request: LoadRequest, dir: string): Promise<LoadRun> {
  const [count, arrivals, stem] = [countOfRequest(request), arrivalsOf(request), stemOf(request)];
  const timeoutSeconds = secondsOf('--timeout', request.timeout ?? '60s');
  const workload = await workloadOf(request, context.places.cwd);
  const config = loadConfig(context.options);
  const resolved = resolveJob(config, jobRequestOf(request, workload), { sendsFolder: workload.kind === 'job' });
  const cluster = withoutVolumes(resolved.cluster);
  const spec = workload.kind === 'job' ? resolved.spec : bareSpec(resolved.spec, workload);
  if (spec.sweep || spec.after || spec.from)
    throw usageError('A load test takes no sweep, --after or --from.', 'Use a plain job.');
  if (
    (request.volume ?? request.manifest ?? stem) !== undefined &&
    cluster.type !== 'kubernetes' &&
    cluster.type !== 'runai'
  )
    throw usageError(
      `--volume, --manifest and --name-prefix are for Kubernetes, and ${cluster.name} is not that.`,
      'On Slurm, give your own job with --script.',
    );
  if (workload.kind === 'sleeper' && cluster.type === 'slurm' && request.image !== undefined)
    throw usageError("Slurm's sleeper runs in no image.", 'Send a whole job: add `-- sleep 1`.');
  requireHonoured([resolved]);

  const backend = await reach(context, config, cluster);
  const surveyed = await context.survey(cluster);
  const source = workload.kind === 'job' ? await readSource(context, spec) : {};
  const whole = snapshotRequest(config, cluster, spec);
  const files = { ...whole, exclude: [...whole.exclude, dir] };
  const snapshot =
    workload.kind === 'job' && spec.sync === 'snapshot'
      ? await takeSnapshot(files, context.watcher)
      : source.git && sendsCommitAsSnapshot(backend, spec)
        ? await snapshotCommit(files, source.git, context.signal)
        : undefined;
  const namespace = ('namespace' in surveyed && surveyed.namespace) || spec.queue || cluster.name;
  const projectName = ('runai' in surveyed && surveyed.runai?.project) || namespace;
  const job = {
    ...draft(config, resolved),
    ...source,
    spec,
    cluster: surveyed,
    snapshot: snapshot ?? (workload.kind === 'job' ? undefined : NO_FILES),
  };
  if (workload.kind === 'job') {
    for (const note of resolved.notes) context.note(note);
    await checkNames(context, backend, job);
  }
  const id = newJobId('load');
  return {
    format: LOAD_FORMAT,
    id,
    stem,
    createdAt: job.submittedAt,
    count,
    arrivals,
    timeoutSeconds,
    workload,
    job,
    projectName,
    namespace,
  };
}

/** A volume for each workload would test the provisioner, and nothing fetches a workload's files. */
function withoutVolumes(cluster: Cluster): Cluster {
  return 'autoWorkspace' in cluster ? { ...cluster, autoWorkspace: undefined, holdSeconds: 0 } : cluster;
}

const NO_FILES = { packs: [], files: 0, bytes: 0 };

/** A sleeper asks for resources as a job would, and needs none of the project's environment. */
function bareSpec(spec: JobSpec, workload: Workload): JobSpec {
  const interactive = workload.kind === 'sleeper' && workload.type === 'interactive';
  const without = { env: {}, paths: {}, links: {}, secretNames: [], outputs: [], requireClean: false };
  const unset = {
    secretSources: undefined,
    passedVariables: undefined,
    secretsFrom: undefined,
    setup: undefined,
    prepare: undefined,
    origin: undefined,
  };
  return { ...spec, ...without, ...unset, interactive, queue: workload.kind === 'manifest' ? undefined : spec.queue };
}

export async function driverOf(context: Context, run: LoadRun): Promise<LoadDriver> {
  const backend = await context.backend(run.job.cluster);
  await backend.connection.connect(context.signal);
  const secrets = lazy(() => readSecretsAgain(run.job.spec, { project: run.job.project, env: context.env }));
  const driver = (await backend.load?.loadDriver?.(run)) ?? new WholeJobs(backend, run, secrets);
  const { arrivals } = run;
  if (arrivals.kind === 'concurrency' && arrivals.concurrency > driver.mostAtOnce)
    throw usageError(
      `--concurrency: at most ${driver.mostAtOnce} submissions go to ${run.job.cluster.name} at once.`,
      'Ask for fewer.',
    );
  return driver;
}
