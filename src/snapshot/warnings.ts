import { readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import { unlessFailing } from '../system/files.ts';
import { readFileBytes } from '../system/text-file.ts';
import { formatBytes } from '../text/format.ts';
import { type FileState, isSymlink, locate, totalSize } from './file-state.ts';
import { hasPointerSize, isPointer } from './lfs.ts';
import { parentOf, showPath, showPaths } from './paths.ts';
import type { Selection } from './selection.ts';

/** The file that marks the root of a venv, or of a conda environment. */
const ENVIRONMENT_MARK = /\/(?:pyvenv\.cfg|conda-meta\/history)$/;
const LARGE_ENVIRONMENT = { bytes: 10 * 1024 ** 2, files: 500 };

/** What will not be on the cluster as the user expects, or should not go there. */
export function warningsAbout({ root, emptySubmodules, gitRefusals }: Selection, files: FileState[]): string[] {
  const strayLinks: string[] = [];
  const pointers: string[] = [];
  const environments = new Set<string>();
  for (const file of files) {
    const { path } = file;
    if (isSymlink(file)) {
      if (pointsOutside(root, path)) strayLinks.push(path);
    } else if (hasPointerSize(file.size) && holdsPointer(root, path)) {
      pointers.push(path);
    } else if (ENVIRONMENT_MARK.test(path)) {
      environments.add(path.replace(ENVIRONMENT_MARK, '/'));
    }
  }
  return [
    ...gitRefusals.map((refusal) => `${refusal} Its files are chosen by its .gitignore files alone.`),
    ...warning(
      'Submodules that are empty here will be empty in the job',
      emptySubmodules,
      'Run `git submodule update --init --recursive`.',
    ),
    ...warning('The job gets Git LFS pointers in place of these files', pointers, 'Run `git lfs pull`.'),
    ...warning(
      'Symlinks that point outside the folder travel without their targets',
      strayLinks,
      'For data that is on the cluster, use `links`.',
    ),
    ...[...environments].flatMap((folder) => environmentWarning(folder, files)),
  ];
}

function warning(problem: string, paths: string[], fix: string): string[] {
  return paths.length > 0 ? [`${problem}: ${showPaths(paths)}. ${fix}`] : [];
}

function environmentWarning(folder: string, files: FileState[]): string[] {
  const inside = files.filter((file) => file.path.startsWith(folder));
  const bytes = totalSize(inside);
  if (bytes < LARGE_ENVIRONMENT.bytes && inside.length < LARGE_ENVIRONMENT.files) return [];
  return [
    `The upload holds a virtual environment, ${showPath(folder)} (${formatBytes(bytes)}), which is unlikely to work ` +
      'on another machine. List it in .sortieignore, and build one on the cluster with `prepare`.',
  ];
}

/** An absolute link counts wherever it points, since the job's folder has another path. */
function pointsOutside(root: string, path: string): boolean {
  // Packing reports what cannot be read.
  const target = unlessFailing(() => readlinkSync(locate(root, path)));
  if (target === undefined) return false;
  return posix.isAbsolute(target) || /^\.\.(?:\/|$)/.test(posix.join(parentOf(path), target));
}

function holdsPointer(root: string, path: string): boolean {
  return unlessFailing(() => isPointer(readFileBytes(`${root}/${path}`, 'file', 1024))) ?? false;
}
