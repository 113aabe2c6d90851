import { type Guarded, type GuardedFile, guarded } from '../../model/guarded.ts';
import type { Input } from '../../text/input.ts';
import { isJobKey, JOB_KEYS } from '../job-keys.ts';
import { ALL } from '../on.ts';
import { RUNS_BESIDE } from './guards.ts';
import { effectOf, HARMLESS_CLUSTER_KEYS } from './key-effects.ts';

const COMMAND_KEYS = ['run', 'script', 'template'];

export interface ProjectGuards extends GuardedFile {
  /** Those that no command may meet untrusted. The others act only inside a job. */
  outsideJobs: Guarded[];
  /** The jobs whose command is in the file. A user who names one asks for the project's code to run. */
  ownJobs: string[];
}

/** What does not come from the project. */
export interface Known {
  /** The type of each cluster in the user's own file. */
  clusters: Map<string, unknown>;
  /** The jobs of the user's own file, and of the calling program. */
  jobs: string[];
}

type Entries = Map<string, Input>;

/** The settings of a checked `sortie.toml` that need trust. */
export function guardsOf(file: string, document: Input, known: Known): ProjectGuards {
  const sections = document.entries();
  const tablesOf = (section: string): [string, Entries][] =>
    [...(sections.get(section)?.entries() ?? [])].map(([name, table]) => [name, table.entries()]);
  const [clusters, jobs] = [tablesOf('clusters'), tablesOf('jobs')];
  // A cluster of this file is guarded by its own keys.
  const named = new Set([ALL, 'local', ...known.clusters.keys(), ...clusters.map(([name]) => name)]);
  const ownJobs = jobs
    .filter(([name, table]) => !known.jobs.includes(name) && COMMAND_KEYS.some((key) => table.has(key)))
    .map(([name]) => name);
  const settings = [
    ...ofJobKeys(['defaults'], sections.get('defaults')?.entries() ?? new Map(), named),
    ...clusters.flatMap(([name, table]) => [
      ...ofClusterKeys(name, table, known),
      ...ofJobKeys(['clusters', name], table, named),
    ]),
    ...jobs.flatMap(([name, table]) =>
      ofJobKeys(['jobs', name], table, named).filter(({ effect }) => effect !== RUNS_BESIDE || !ownJobs.includes(name)),
    ),
  ];
  for (const [name, table] of jobs.filter(([name]) => known.jobs.includes(name)))
    for (const [key, { value }] of table)
      if ([...COMMAND_KEYS, 'on_cluster'].includes(key))
        settings.push(guarded(['jobs', name, key], value, RUNS_BESIDE));
  const outsideJobs = settings.filter(({ effect }) => effect !== RUNS_BESIDE);
  return { file, folder: document.source.folder, settings, outsideJobs, ownJobs };
}

function ofClusterKeys(name: string, table: Entries, known: Known): Guarded[] {
  return [...table].flatMap(([key, { value }]) => {
    if (isJobKey(key) || key === 'multi_node' || HARMLESS_CLUSTER_KEYS.has(key)) return [];
    if (key === 'enabled' && value === false) return [];
    if (key === 'type' && (name === 'local' || value === known.clusters.get(name))) return [];
    return guarded(['clusters', name, key], value, effectOf(key));
  });
}

function ofJobKeys(path: string[], table: Entries, clusters: Set<string>): Guarded[] {
  return [...table].flatMap(([key, input]) => {
    const here = [...path, key];
    if (key === 'multi_node') return ofJobKeys(here, input.entries(), clusters);
    if (key === 'on_cluster')
      return [...input.entries()].flatMap(([name, inner]) => ofJobKeys([...here, name], inner.entries(), clusters));
    return isJobKey(key) ? JOB_KEYS[key].guard(here, input, clusters) : [];
  });
}
