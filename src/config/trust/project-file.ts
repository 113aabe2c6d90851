import { outsideOf } from '../../system/local-paths.ts';
import type { Input } from '../../text/input.ts';
import { localPath } from '../../text/paths.ts';
import { JOB_KEYS } from '../job-keys.ts';
import { ALL, parsePlace, placeNames } from '../on.ts';
import { parseAssignment } from '../params/keys.ts';
import {
  CONNECTS,
  effectOf,
  HARMLESS_CLUSTER_KEYS,
  HARMLESS_JOB_KEYS,
  OFF,
  RUNS_BESIDE,
  SENDS_FILE,
  STEERING_VARIABLE,
} from './key-effects.ts';
import type { Guarded, GuardedFile } from './store.ts';

const PATH_KEYS = ['script', 'template', 'params', 'sweep', 'params_schema', 'output_dir'];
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
    if (Object.hasOwn(JOB_KEYS, key) || key === 'multi_node' || HARMLESS_CLUSTER_KEYS.has(key)) return [];
    if (value === OFF[key] || (key === 'type' && (name === 'local' || value === known.clusters.get(name)))) return [];
    return guarded(['clusters', name, key], value, effectOf(key, CONNECTS));
  });
}

function ofJobKeys(path: string[], table: Entries, clusters: Set<string>): Guarded[] {
  return [...table].flatMap(([key, input]) => {
    const here = [...path, key];
    if (key === 'multi_node') return ofJobKeys(here, input.entries(), clusters);
    if (key === 'on_cluster')
      return [...input.entries()].flatMap(([name, inner]) => ofJobKeys([...here, name], inner.entries(), clusters));
    return Object.hasOwn(JOB_KEYS, key) ? ofJobKey(here, key, input, clusters) : [];
  });
}

function ofJobKey(path: string[], key: string, input: Input, clusters: Set<string>): Guarded[] {
  const { value } = input;
  if (!HARMLESS_JOB_KEYS.has(key))
    return value === OFF[key] ? [] : [guarded(path, value, effectOf(key, 'reaches outside the job'))];
  if (PATH_KEYS.includes(key))
    return pathsIn(key, input).flatMap((file) => {
      const outside = outsideOf(input.source.folder, file);
      return outside ? guarded(path, outside, effectOf(key, SENDS_FILE)) : [];
    });
  switch (key) {
    case 'on':
      return placeNames(input).every((place) => clusters.has(parsePlace(place).cluster))
        ? []
        : [guarded(path, value, CONNECTS)];
    case 'volumes':
      return [...input.entries()]
        .filter(([, volume]) => typeof volume.value !== 'string' && volume.entries().has('secret'))
        .map(([mount, volume]) => guarded([...path, mount], volume.value, effectOf(key, '')));
    case 'setup':
    case 'prepare':
      return value === '' ? [] : [guarded(path, value, RUNS_BESIDE)];
    case 'env':
    case 'paths':
      return [...input.entries()]
        .filter(([name]) => STEERING_VARIABLE.test(name))
        .map(([name, variable]) => guarded([...path, name], variable.value, RUNS_BESIDE));
    default:
      return [];
  }
}

function pathsIn(key: string, input: Input): string[] {
  const isTable = key === 'script' && typeof input.value === 'object' && !Array.isArray(input.value);
  const named = (isTable && input.entries().get('file')) || input;
  const words = named.items().flatMap(({ value, written }) => (typeof value === 'string' ? value : (written ?? [])));
  const files =
    key === 'sweep' ? words.filter((word) => !parseAssignment(word)).map((word) => word.replace(/^\+/, '')) : words;
  return files.map((file) => localPath(file, input.source.folder, input.source.env));
}

export function guarded(path: string[], value: unknown, effect: string): Guarded {
  const key = path.map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part))).join('.');
  return { key, value: JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? String(item) : item)), effect };
}
