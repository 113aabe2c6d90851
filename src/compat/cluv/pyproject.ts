import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { requireOwnFile } from '../../system/ownership.ts';
import { readTomlFile } from '../../system/toml-file.ts';
import { globMatcher } from '../../text/globs.ts';
import type { Input } from '../../text/input.ts';
import { text } from '../../text/readers.ts';

export function nearestPyproject(folder: string): string | undefined {
  const found = foldersAbove(folder).find((above) => existsSync(join(above, 'pyproject.toml')));
  return found && join(found, 'pyproject.toml');
}

/** The file whose settings hold for this one: itself, or its workspace's if only that has any. */
export function settingsFileFor(file: string, env: NodeJS.ProcessEnv): string {
  const root = cluvTableOf(readTomlFile(file, env)) ? undefined : workspaceOf(dirname(file), env);
  const shared = root && join(root, 'pyproject.toml');
  return shared && cluvTableOf(readTomlFile(shared, env)) ? shared : file;
}

/** The root of the uv workspace that a project is, or is a member of. */
export function workspaceOf(folder: string, env: NodeJS.ProcessEnv): string | undefined {
  const repository = repositoryOf(folder);
  for (const above of foldersAbove(folder)) {
    const file = join(above, 'pyproject.toml');
    if (existsSync(file)) {
      requireOwnFile(file);
      const table = readTomlFile(file, env).entries().get('tool')?.entries().get('uv')?.entries().get('workspace');
      const lists = (key: string): boolean =>
        (table?.entries().get(key)?.items() ?? []).some((glob) =>
          globMatcher([join(text(glob), '.')])(relative(above, folder)),
        );
      if (table) return above === folder || (lists('members') && !lists('exclude')) ? above : undefined;
    }
    if (above === (repository ?? folder)) break;
  }
  return undefined;
}

export function repositoryOf(folder: string): string | undefined {
  return foldersAbove(folder).find((above) => existsSync(join(above, '.git')));
}

/** From the folder itself upwards. */
function foldersAbove(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersAbove(dirname(folder))];
}

export function cluvTableOf(document: Input): Input | undefined {
  return document.entries().get('tool')?.entries().get('cluv');
}
