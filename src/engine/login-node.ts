import type { Backend, LoginNodeAccess, ResolvedPath } from '../backends/backend.ts';
import { requireFitForLoginNode } from '../config/honoured.ts';
import { type Config, type JobRequest, loadConfig, resolveCluster, resolveJob } from '../config/index.ts';
import { SortieError, usageError } from '../errors.ts';
import type { RunRecord } from '../model/record.ts';
import type { Submission } from '../model/run.ts';
import { takeSnapshot } from '../snapshot/index.ts';
import { countOf } from '../text/format.ts';
import { readSource, snapshotRequest } from './admit/freeze.ts';
import { checkNames, draft } from './admit/preflight.ts';
import { type Context, type Options, withContext } from './context.ts';
import { reach } from './reach.ts';
import { fetchOutputs } from './results/collect.ts';
import { outputDirOf } from './results/output-dir.ts';
import { OutputFolder } from './results/output-folder.ts';
import { clearForRemoval } from './results/removal.ts';

export interface ResolvePathsOptions extends Options {
  /** Folders to make first, with their parents. */
  create?: string[];
}

export type LoginRunOptions = Options &
  Parameters<LoginNodeAccess['run']>[1] & {
    /** If an `image` is configured, run without it and its `setup`, rather than refuse. */
    outsideImage?: boolean;
  };

/** What these paths come to on a cluster's login node. */
export function resolvePaths(
  cluster: string,
  paths: string[],
  options: ResolvePathsOptions = {},
): Promise<ResolvedPath[]> {
  return withContext(options, async (context) => {
    const loginNode = await reachLoginNode(context, loadConfig(options), cluster);
    return loginNode.resolvePaths(paths, options.create ?? [], context.signal);
  });
}

/**
 * Runs a command on a cluster's login node, in the folder and environment that a job would get, and gives its exit
 * code. What it writes there is downloaded. No scheduler is involved, so it is not a job, and asks for no resources.
 */
export function loginRun(request: JobRequest, options: LoginRunOptions): Promise<number> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const resolved = resolveJob(config, request, { isScheduled: false });
    if (options.outsideImage && resolved.spec.image)
      resolved.spec = { ...resolved.spec, image: undefined, setup: undefined };
    const { cluster, spec } = resolved;
    const unfit =
      (spec.command.kind === 'script' && 'a batch script') || (spec.sweep && 'a sweep') || (spec.image && 'an image');
    if (unfit)
      throw usageError(`A login node runs a plain command, and this has ${unfit}.`, 'Submit it with sortie run.');
    requireFitForLoginNode(config, request);
    const source = await readSource(context, spec);
    const loginNode = await reachLoginNode(context, config, cluster.name);
    const backend = await context.backend(cluster);
    const snapshot =
      spec.sync === 'snapshot'
        ? await takeSnapshot(snapshotRequest(config, cluster, spec), context.watcher)
        : undefined;
    const job: Submission = { ...draft(config, resolved), ...source, snapshot };
    for (const note of resolved.notes) context.note(note);
    await checkNames(context, backend, job);

    const root = await loginNode.install(job, resolved.secrets, context.watcher);
    const record: RunRecord = {
      ...job,
      kind: 'single',
      status: { state: 'running', attempt: 1 },
      placement: { nativeId: '', root },
    };
    const whereLeft = `The command's files stay in ${cluster.name}:${root}/jobs/${job.id}/work.`;
    try {
      const exitCode = await loginNode.run(record, options);
      const ended: RunRecord = { ...record, status: { state: 'succeeded', attempt: 1 } };
      const why = await downloadOutputs(context, backend, ended);
      if (why) context.note(`${whereLeft} That is because ${why}. \`sortie copy\` fetches them.`);
      else await loginNode.uninstall(record);
      return exitCode;
    } catch (error) {
      if (!(error instanceof SortieError)) throw error;
      throw new SortieError(error.kind, error.message, `${whereLeft} \`sortie copy\` fetches them.`);
    }
  });
}

async function reachLoginNode(context: Context, config: Config, name: string): Promise<LoginNodeAccess> {
  const cluster = resolveCluster(config, name);
  const loginNode = await (await context.backend(cluster)).openLoginNode?.();
  if (!loginNode) throw usageError(`${name} has no login node.`, 'Work inside a job there: sortie run --interactive.');
  await reach(context, config, cluster);
  return loginNode;
}

/** Gives the reason, if the command's folder has to stay. */
async function downloadOutputs(context: Context, backend: Backend, record: RunRecord): Promise<string | undefined> {
  const outputs = await backend.files.openOutputs(record, context.signal);
  const folder = new OutputFolder(context.places.home, record);
  if (outputs.files.length) {
    const { files } = await fetchOutputs(context, backend, record, outputs, {}, folder);
    context.note(`The command wrote ${countOf(files.length, 'file')}, now in ${outputDirOf(record)}.`);
  }
  const [clearance] = await clearForRemoval(context, backend, [record], { hasLog: false });
  folder.forget();
  return clearance?.hold?.why;
}
