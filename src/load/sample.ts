import { join, resolve } from 'node:path';
import { loadConfig, resolveUpload } from '../config/index.ts';
import { type Context, type Options, withContext } from '../engine/context.ts';
import { usageError } from '../errors.ts';
import type { WorkloadKind } from '../model/runai-cluster.ts';
import { SAMPLED_EVENTS, type SampledTimes } from '../model/stages.ts';
import { writeAtomically } from '../system/files.ts';
import { groupBy } from '../text/groups.ts';
import { type Entry, isFromOriginal, measuredIn } from './entries.ts';
import { SAMPLED_FILE } from './folder.ts';
import type { LoadRun } from './format.ts';
import { readSamples, readSubmitted } from './times.ts';

export interface SampleRequest {
  /** A result folder, of sortie or of the Run:ai scale test. */
  dir: string;
  /** The cluster, for a folder of the scale test. A run of sortie knows its own. */
  on?: string;
  /** Only the workloads of this project. */
  project?: string;
  /** Look only for this kind of Run:ai's workloads. */
  type?: WorkloadKind;
  /** Also read the namespace's events, for evictions and volumes. */
  events?: boolean;
}

export interface SampleResult {
  file: string;
  /** The workloads that were looked for; those of which the cluster has anything; and those that have a pod on a node. */
  count: number;
  found: number;
  scheduled: number;
}

/** Reads the times of a test's workloads from their objects into `sampled.json`. The test may still be running. */
export function loadSample(request: SampleRequest, options: Options = {}): Promise<SampleResult> {
  return withContext(options, async (context) => {
    const dir = resolve(context.places.cwd, request.dir);
    const [{ submitted, run }, earlier] = [await readSubmitted(dir), readSamples(dir)];
    const wanted = submitted.filter(({ project }) => project === (request.project ?? project));
    if (submitted[0] && !wanted.length)
      throw usageError(
        `${dir} lists no workload of the project ${request.project}.`,
        `Its first is of ${submitted[0].project}.`,
      );
    const found = await readCluster(context, request, run, wanted);
    const entries = submitted.flatMap((entry) => {
      const [times, before] = [found.get(entry.key), earlier.get(entry.key)];
      return times ? written(entry, merged(before, times)) : (before?.fields ?? []);
    });
    const file = join(dir, SAMPLED_FILE);
    writeAtomically(file, JSON.stringify(entries));
    const scheduled = [...found.values()].filter((times) => times.podSchedulingDecision).length;
    return { file, count: wanted.length, found: found.size, scheduled };
  });
}

/** Gives the times by each entry's key. */
async function readCluster(
  context: Context,
  { on, type, events }: SampleRequest,
  run: LoadRun | undefined,
  wanted: Entry[],
): Promise<Map<string, SampledTimes>> {
  const cluster = run?.job.cluster ?? resolveUpload(loadConfig(context.options), on).cluster;
  const { load } = await context.backend(cluster);
  if (!load?.sampleLoad)
    throw usageError(
      `${cluster.name} is a ${cluster.type} cluster, which cannot be sampled.`,
      run ? 'See `sortie load report` for what the run saw.' : 'Name a Run:ai cluster with --on.',
    );
  const found = new Map<string, SampledTimes>();
  for (const [namespace, here] of groupBy(wanted, (entry) => entry.text('jobNamespace'))) {
    const names = here.map(({ name }) => name);
    const byName = await load.sampleLoad({ namespace, names, type, events, plan: run, signal: context.signal });
    for (const { name, key } of here) if (byName.has(name)) found.set(key, byName.get(name) as SampledTimes);
  }
  return found;
}

/** Events expire and pods are replaced, so what an earlier sample measured stands. */
function merged(before: Entry | undefined, now: SampledTimes): SampledTimes {
  const kept = before && !isFromOriginal(before) ? measuredIn(before) : {};
  return { ...now, ...kept, lastPodCreated: now.lastPodCreated ?? kept.lastPodCreated };
}

function written({ name, project, text }: Entry, times: SampledTimes): Record<string, unknown> {
  const stamp = (at: number | undefined) => (at ? new Date(at).toISOString().replace(/\.\d+/, '') : null);
  const stamps = SAMPLED_EVENTS.map((event) => [`${event}Timestamp`, stamp(times[event])]);
  return { jobName: name, jobNamespace: text('jobNamespace'), projectName: project, ...Object.fromEntries(stamps) };
}
