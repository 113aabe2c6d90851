import { dirname, join, relative, resolve } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { appendToConfig } from '../config/append.ts';
import { findPlaces, loadConfig } from '../config/index.ts';
import { isPresent, PROJECT_FILE } from '../config/places.ts';
import { readTextFile } from '../config/text-file.ts';
import type { ConfigTables } from '../index.ts';
import { isKind, usageError } from '../job/errors.ts';
import { importer as csub } from './csub/importer.ts';
import type { Importer } from './front-end.ts';

const IMPORTERS: Importer[] = [csub];
const KINDS = 'a csub .env, a pyproject.toml with [tool.cluv] or a maester config';

export interface Imported {
  /** The `sortie.toml`, and the text that is added to it. */
  file: string;
  text: string;
  sources: { file: string; leftOut: string[] }[];
}

/** Adds other launchers' settings to the project's `sortie.toml`. With no file named, it looks for them. */
export function importSettings(
  named: string[],
  { cwd, env, dryRun }: { cwd: string; env: NodeJS.ProcessEnv; dryRun?: boolean },
): Imported {
  const found = named.length
    ? [...new Set(named.map((file) => resolve(cwd, file)))].map((file) => ({ file, importer: importerOf(file, env) }))
    : IMPORTERS.flatMap((importer) => importer.find(cwd, env).map((file) => ({ file, importer })));
  if (!found.length) throw usageError(`${cwd} has nothing to import.`, `Name ${KINDS}.`);
  const folder = projectFolder(cwd, env, named.length ? [] : found.map(({ file }) => dirname(file)));
  const converted = found.map(({ file, importer }) => ({ file, ...importer.convert(file, folder, env) }));
  for (const { file, config } of converted) checkTables(config, file, folder, env);

  const file = join(folder, PROJECT_FILE);
  const text = converted
    .map((each) => `# From ${JSON.stringify(relative(folder, each.file))}\n${stringify(each.config).trimEnd()}\n`)
    .join('\n');
  if (!dryRun) {
    refuseClash(file, text);
    appendToConfig(file, text);
  }
  return { file, text, sources: converted.map(({ file, leftOut }) => ({ file, leftOut })) };
}

function importerOf(file: string, env: NodeJS.ProcessEnv): Importer {
  const importer = IMPORTERS.find((each) => each.recognises(file, env));
  if (importer) return importer;
  throw usageError(`${file} holds no settings that sortie can import.`, `Name ${KINDS}.`);
}

/** Settings that were found above the current folder mark the project's root, unless a `sortie.toml` does. */
function projectFolder(cwd: string, env: NodeJS.ProcessEnv, sourceFolders: string[]): string {
  const { project } = findPlaces({ cwd, env });
  if (isPresent(join(project, PROJECT_FILE))) return project;
  return sourceFolders.find((folder) => project.startsWith(`${folder}/`)) ?? project;
}

function checkTables(config: ConfigTables, source: string, folder: string, env: NodeJS.ProcessEnv): void {
  loadConfig({ cwd: folder, env });
  try {
    loadConfig({ cwd: folder, env, config });
  } catch (error) {
    throw isKind(error, 'usage') ? usageError(`${source} gives a bad ${error.message}`, error.hint) : error;
  }
}

function refuseClash(file: string, text: string): void {
  const before = isPresent(file) ? readTextFile(file, 'configuration file', 1024 ** 2) : '';
  try {
    parse(`${before}\n${text}`, { integersAsBigInt: 'asNeeded' });
  } catch {
    throw usageError(
      `${file} would have a table twice, so it is left as it is.`,
      'Import one file at a time, or take what you need from: sortie import --dry-run',
    );
  }
}
