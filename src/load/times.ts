import { resolve } from 'node:path';
import { type Options, withContext } from '../engine/context.ts';
import { usageError } from '../errors.ts';
import { workloadIn } from '../model/load-plan.ts';
import type { SampledTimes } from '../model/stages.ts';
import { type Entry, entriesOf, measuredIn, readEntries, submissionTime } from './entries.ts';
import { hasRun, readRun, SAMPLED_FILE, SUBMITTED_FILE } from './folder.ts';
import type { LoadRun } from './format.ts';
import { Tally } from './tally.ts';

export interface WorkloadTimes {
  name: string;
  project: string;
  namespace: string;
  /** Milliseconds since 1970, on the clock of the machine that submitted it. */
  submittedAt: number;
  /** Absent if `sampled.json` lacks the workload. */
  times?: SampledTimes;
}

/** A test's accepted workloads in the order of submission, each with what was sampled of it. It asks no cluster. */
export function loadTimes(folder: string, options: Options = {}): Promise<WorkloadTimes[]> {
  return withContext({ ...options, changesNothing: true }, async ({ places }) => {
    const dir = resolve(places.cwd, folder);
    const [{ submitted }, samples] = [await readSubmitted(dir), readSamples(dir)];
    const workloads = submitted.map((entry) => {
      const { name, project, key } = entry;
      const sample = samples.get(key);
      const times = sample && measuredIn(sample);
      return { name, project, namespace: entry.text('jobNamespace'), submittedAt: submissionTime(entry), times };
    });
    return workloads.sort((one, other) => one.submittedAt - other.submittedAt);
  });
}

/** Each workload once, and the run if sortie made them. */
export async function readSubmitted(dir: string): Promise<{ submitted: Entry[]; run?: LoadRun }> {
  const file = readEntries(dir, SUBMITTED_FILE);
  const listed = file ? [...entriesOf(file)] : [];
  const run = hasRun(dir) ? readRun(dir) : undefined;
  // The scale test may have used the folder since.
  if (run && listed.every(({ name }) => workloadIn(run, name) !== undefined)) {
    // After a kill, the journal has the newest workloads too.
    const entries = (await Tally.read(dir, run)).submitted();
    return { submitted: [...entriesOf({ path: dir, entries })], run };
  }
  if (!file) throw usageError(`${dir} has no ${SUBMITTED_FILE}.`, 'Name the folder of a test that has begun.');
  const seen = new Set<string>();
  return { submitted: listed.filter(({ key }) => !seen.has(key) && seen.add(key)) };
}

export function readSamples(dir: string): Map<string, Entry> {
  const file = readEntries(dir, SAMPLED_FILE);
  return new Map(Array.from(file ? entriesOf(file) : [], (entry) => [entry.key, entry]));
}
