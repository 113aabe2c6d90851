/** The configuration, as the library shows it to a program that stands in for another launcher. */
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from '../model/cluster.ts';
import type { Guarded } from '../model/guarded.ts';
import { appendToConfig } from './append.ts';
import { loadConfig, readConfig, readUserConfig } from './load.ts';
import { findPlaces, type Surroundings } from './places.ts';
import { PROJECT_FILE } from './project-folder.ts';
import { requireTrustedSetup } from './stack.ts';
import { addTrust } from './trust/store.ts';

export interface Configuration {
  /** `keys` are those that its tables have, and `isEnabled` is whether `--on all` includes it. */
  clusters: Map<string, { cluster: Cluster; keys: string[]; isEnabled: boolean }>;
  jobNames: string[];
}

export interface ConfigurationOptions extends Surroundings {
  /** Leave out the project's file. */
  userOnly?: boolean;
  /** Also require trust for what would run with a command of the caller's, such as `setup`. */
  forCommand?: boolean;
}

/** Reads and checks the configuration, and refuses a project's settings that lack trust. */
export function configuration(options: ConfigurationOptions = {}): Configuration {
  const config = options.userOnly ? readUserConfig(options) : loadConfig(options);
  if (options.forCommand) requireTrustedSetup(config, undefined);
  const clusters = new Map([...config.clusters].map(([name, { layers: _, ...shown }]) => [name, shown]));
  return { clusters, jobNames: config.jobNames };
}

/** Refuses a mistake in the files or in `options.config`. It needs no trust. */
export function checkConfiguration(options: Surroundings = {}): void {
  readConfig(options);
}

/** Adds tables to the project's `sortie.toml`, and trusts and gives those of their settings that need it. */
export function addToProjectFile(text: string, options: Surroundings = {}): Guarded[] {
  const folder = findPlaces(options).project;
  const file = join(folder, PROJECT_FILE);
  const guarded = (): Guarded[] => readConfig(options).guards?.settings ?? [];
  // What the file holds already may have come with a clone.
  const earlier = guarded();
  appendToConfig(file, text);
  const settings = guarded().filter((setting) => !earlier.some((old) => isDeepStrictEqual(old, setting)));
  addTrust({ file, folder, settings }, options);
  return settings;
}
