/** Paths within a project are relative, with `/` between their parts. The project's root is the empty string. */

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

/** Whether `folder` is the path's parent, without making a string. */
export function isChildOf(folder: string, path: string): boolean {
  return Math.max(0, path.lastIndexOf('/')) === folder.length && path.startsWith(folder);
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function childOf(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

/** A path for a message, quoted if it holds anything that would mislead a reader or a terminal. */
export function showPath(path: string): string {
  return /[\s\p{Cc}\p{Cs}]/u.test(path) ? JSON.stringify(path) : path;
}

export function showPaths(paths: string[], most = 3): string {
  const shown = paths.slice(0, most).map(showPath).join(', ');
  return paths.length > most ? `${shown} and ${paths.length - most} more` : shown;
}

/** All the folders above these, the root included. */
export function foldersOf(files: readonly { path: string }[]): Set<string> {
  const folders = new Set(['']);
  let parent = '';
  for (const { path } of files) {
    if (isChildOf(parent, path)) continue;
    parent = parentOf(path);
    for (let folder = parent; !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
  }
  return folders;
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : 1;
}
