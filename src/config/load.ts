import { join } from 'node:path';
import { usageError } from '../errors.ts';
import { isPresent, realPathIfAny } from '../system/local-paths.ts';
import { requireOwnFile } from '../system/ownership.ts';
import { readTomlFile } from '../system/toml-file.ts';
import { Input } from '../text/input.ts';
import { unknownKey } from '../text/readers.ts';
import { readCluster } from './clusters.ts';
import type { Config, JobTable } from './config.ts';
import { isJobKey } from './job-keys.ts';
import { readLayer, withMultiNode } from './layers.ts';
import { findPlaces, type Places, type Surroundings } from './places.ts';
import { PROJECT_FILE } from './project-folder.ts';
import { guardsOf, type Known } from './trust/project-file.ts';
import { requireTrust } from './trust/store.ts';
import { envFilesOf } from './variables.ts';

const SECTIONS = ['defaults', 'clusters', 'jobs'];

/** Reads the user's file and the nearest `sortie.toml`, checks all of both, and refuses settings that lack trust. */
export function loadConfig(surroundings: Surroundings = {}): Config {
  const config = readConfig(surroundings);
  if (config.guards) requireTrust(config.guards, config, config.guards.outsideJobs);
  return config;
}

/** As `loadConfig`, but without the project's file. */
export function readUserConfig(surroundings: Surroundings): Config {
  return readFiles(surroundings, findPlaces(surroundings), undefined);
}

/** As `loadConfig`, trusted or not. The result is for showing, and must reach no cluster. */
export function readConfig(surroundings: Surroundings): Config {
  const places = findPlaces(surroundings);
  const projectFile = join(places.project, PROJECT_FILE);
  return readFiles(surroundings, places, isPresent(projectFile) ? projectFile : undefined);
}

function readFiles(surroundings: Surroundings, places: Places, projectFile: string | undefined): Config {
  const { env = process.env, config: tables = {} } = surroundings;
  const { userFile } = places;
  if (env.SORTIE_CONFIG && !isPresent(userFile)) {
    throw usageError(`SORTIE_CONFIG names ${userFile}, which does not exist.`, 'Create it, or unset SORTIE_CONFIG.');
  }
  // A user may name the project's file as their own. A project cannot make that so, by a link to the user's.
  const isUsers = projectFile === userFile || projectFile === realPathIfAny(userFile);
  const foreignFile = isUsers ? undefined : projectFile;
  if (foreignFile) requireOwnFile(foreignFile);
  const ownFiles = isUsers && projectFile ? [projectFile] : [userFile].filter(isPresent);
  const own = ownFiles.map((file) => readTomlFile(file, env));
  const foreign = foreignFile ? readTomlFile(foreignFile, env) : undefined;
  const given = new Input(tables, { folder: places.project, env, describe: (path) => path.join('.') });
  const documents = [own, foreign ?? [], given].flat().map(readSections);
  const section = (name: string) => documents.flatMap((sections) => sections.get(name) ?? []);

  const defaults = section('defaults').map((table) => readLayer(table.entries(), 'defaults'));
  const clusters = readByName(section('clusters'), (tables, name) => ({
    ...readCluster(name, tables, places.home),
    keys: tables.flatMap((table) => [...table.entries().keys()]),
  }));
  const jobs = readByName(section('jobs'), (tables) => tables.map(readJobTable));
  const everyLayer = [
    ...defaults,
    ...[...clusters.values()].flatMap(({ layers }) => layers),
    ...[...jobs.values()].flat().flatMap(({ layer, onCluster }) => [layer, ...onCluster.values()]),
  ];
  return {
    ...places,
    env,
    files: [ownFiles, foreignFile ?? []].flat(),
    guards: foreignFile && foreign ? guardsOf(foreignFile, foreign, knownFrom(own, given)) : undefined,
    clusterNames: [...clusters.keys()],
    jobNames: [...jobs.keys()],
    envFiles: envFilesOf(withMultiNode(everyLayer)),
    defaults,
    clusters,
    jobs,
  };
}

function knownFrom(own: Input[], given: Input): Known {
  const tables = (documents: Input[], section: string) =>
    documents.flatMap((document) => [...(document.entries().get(section)?.entries() ?? [])]);
  return {
    clusters: new Map(tables(own, 'clusters').map(([name, table]) => [name, table.entries().get('type')?.value])),
    jobs: tables([...own, given], 'jobs').map(([name]) => name),
  };
}

function readSections(document: Input): Map<string, Input> {
  const sections = document.entries();
  for (const [name, input] of sections) {
    if (isJobKey(name)) {
      throw input.refuse('This key is outside any table.', 'Put it under [defaults] or [jobs.NAME].');
    }
    if (!SECTIONS.includes(name)) throw unknownKey(name, input, SECTIONS);
  }
  return sections;
}

/** Gathers the tables of one name from all files, and reads them together. */
function readByName<T>(sections: Input[], read: (tables: Input[], name: string) => T): Map<string, T> {
  const tablesByName = new Map<string, Input[]>();
  for (const [name, table] of sections.flatMap((section) => [...section.entries()])) {
    tablesByName.set(name, [...(tablesByName.get(name) ?? []), table]);
  }
  return new Map([...tablesByName].map(([name, tables]) => [name, read(tables, name)]));
}

function readJobTable(table: Input): JobTable {
  const entries = table.entries();
  const overrides = [...(entries.get('on_cluster')?.entries() ?? [])];
  return {
    layer: readLayer(entries, 'job', ['on_cluster']),
    onCluster: new Map(overrides.map(([name, override]) => [name, readLayer(override.entries(), 'on_cluster')])),
  };
}
