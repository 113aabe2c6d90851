import { dirname, join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify, TomlError } from 'smol-toml';
import { isKind, usageError } from '../errors.ts';
import { addToProjectFile, type ConfigTables, checkConfiguration, findPlaces } from '../index.ts';
import type { Guarded } from '../model/guarded.ts';
import { isPresent } from '../system/local-paths.ts';
import { readTextFile } from '../system/text-file.ts';
import { importer as cluv } from './cluv/importer.ts';
import { importer as csub } from './csub/importer.ts';
import type { Importer } from './front-end.ts';
import { importer as maester } from './maester/importer.ts';

const IMPORTERS: Importer[] = [csub, cluv, maester];
const PROJECT_FILE = 'sortie.toml';
const KINDS = 'a csub .env, a pyproject.toml with [tool.cluv] or a config of the maester repository that you are in';

export interface Imported {
  /** The `sortie.toml`, and the text that is added to it. */
  file: string;
  text: string;
  /** The added settings that need trust, and now have it. */
  trusted: Guarded[];
  sources: { file: string; leftOut: string[] }[];
}

/** Adds other launchers' settings to the project's `sortie.toml`. With no file named, it looks for them. */
export function importSettings(
  named: string[],
  { cwd, env, dryRun }: { cwd: string; env: NodeJS.ProcessEnv; dryRun?: boolean },
): Imported {
  const given = [...new Set(named.map((file) => resolve(cwd, file)))];
  const found = named.length
    ? given.map((file) => ({ file, importer: importerOf(file, cwd, env) }))
    : IMPORTERS.flatMap((importer) => importer.find(cwd, env).map((file) => ({ file, importer })));
  if (!found.length) throw usageError(`${cwd} has nothing to import.`, `Name ${KINDS}.`);
  const folder = projectFolder(cwd, env, named.length ? [] : found.map(({ file }) => dirname(file)));
  const converted = IMPORTERS.flatMap((importer) => {
    const files = found.filter((each) => each.importer === importer).map(({ file }) => file);
    return files.length ? importer.convert(files, folder, env, named.length > 0) : [];
  });
  for (const { file, config } of converted) checkTables(config, file, folder, env);

  const file = join(folder, PROJECT_FILE);
  const before = isPresent(file) ? readTextFile(file, 'configuration file', 1024 ** 2) : '';
  const known = [tablesIn(before)];
  const text = converted
    .flatMap(({ file: source, config }) => {
      const fresh = withoutKnownTables(config, known);
      known.push(fresh);
      const heading = `# From ${JSON.stringify(relative(folder, source))}`;
      return Object.keys(fresh).length ? `${heading}\n${stringify(fresh).trimEnd()}\n` : [];
    })
    .join('\n');
  const writes = !dryRun && text;
  if (writes) refuseClash(file, `${before}\n${text}`);
  const trusted = writes ? addToProjectFile(text, { cwd: folder, env }) : [];
  return { file, text, trusted, sources: converted.map(({ file, leftOut }) => ({ file, leftOut })) };
}

function importerOf(file: string, cwd: string, env: NodeJS.ProcessEnv): Importer {
  const { project } = findPlaces({ cwd, env });
  const importer = IMPORTERS.find((each) => each.recognises(file, env, project));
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
  checkConfiguration({ cwd: folder, env });
  try {
    checkConfiguration({ cwd: folder, env, config });
  } catch (error) {
    throw isKind(error, 'usage') ? usageError(`${source} gives a bad ${error.message}`, error.hint) : error;
  }
}

/** Several files of one tool each bring its cluster, and a file may be imported twice. */
function withoutKnownTables(config: ConfigTables, known: ConfigTables[]): ConfigTables {
  const written = tablesIn(stringify(config));
  const sections = (Object.keys(written) as (keyof ConfigTables)[]).flatMap((section) => {
    const isKnown = ([name, table]: [string, unknown]): boolean =>
      known.some((other) => isDeepStrictEqual(other[section]?.[name], table));
    const fresh = Object.entries(written[section] ?? {}).filter((entry) => !isKnown(entry));
    return fresh.length ? [[section, Object.fromEntries(fresh)]] : [];
  });
  return Object.fromEntries(sections);
}

function refuseClash(file: string, text: string): void {
  try {
    tablesIn(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const clash = text.split('\n')[error.line - 1]?.trim();
    throw usageError(
      `${file} would have ${clash?.startsWith('[') ? clash : 'a table'} twice, so it is left as it is.`,
      'Remove or rename the one that it has, name fewer files, or take what you need from: sortie import --dry-run',
    );
  }
}

function tablesIn(text: string): ConfigTables {
  return parse(text, { integersAsBigInt: 'asNeeded' }) as ConfigTables;
}
