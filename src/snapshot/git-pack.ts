import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, renameSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { usageError } from '../errors.ts';
import { readTextIfAny, removeIfAny, temporaryBeside } from '../system/files.ts';
import { makePrivateFolder } from '../system/folders.ts';
import { askGit, gitEnvironment, gitFailed, pathOfRecord, splitRecords, submodulesAmong } from './git.ts';
import { hasPointerSize, isPointer } from './lfs.ts';
import { showPaths } from './paths.ts';

const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;
const USE_SNAPSHOT = 'Use `--sync snapshot`, which sends the files as they are on disk.';

/**
 * Writes a commit and its history, less what the `known` commits already give, as a pack for `git index-pack --stdin`.
 * `shallow` is the content of a shallow clone's `shallow` file, without which the receiver would look for more history.
 */
export async function packCommit(
  folder: string,
  commit: string,
  known: string[],
  destination: string,
): Promise<{ bytes: number; shallow: string }> {
  const [bases, shallowPath] = await Promise.all([
    commitsPresent(folder, known),
    askGit(folder, ['rev-parse', '--git-path', 'shallow']),
  ]);
  makePrivateFolder(dirname(destination));
  const temporary = temporaryBeside(destination);
  try {
    await packObjects(folder, [commit, ...bases.map((base) => `^${base}`)], temporary);
    renameSync(temporary, destination);
  } finally {
    removeIfAny(temporary);
  }
  const shallow = readTextIfAny(resolve(folder, shallowPath.toString().slice(0, -1))) ?? '';
  return { bytes: statSync(destination).size, shallow };
}

async function commitsPresent(folder: string, commits: string[]): Promise<string[]> {
  const ids = commits.filter((id) => OBJECT_ID.test(id));
  if (ids.length === 0) return [];
  const replies = await askGit(folder, ['cat-file', '--batch-check'], asLines(ids));
  return replies.toString().match(/^[0-9a-f]+(?= commit )/gm) ?? [];
}

/** The content of submodules and of LFS files is not in the repository, so a checkout there would lack it. */
export async function refuseIfIncomplete(folder: string, commit: string): Promise<void> {
  const tree = splitRecords(await askGit(folder, ['ls-tree', '-r', '-z', '--long', '--full-tree', commit]));
  const submodules = submodulesAmong(tree);
  if (submodules.length > 0) {
    throw usageError(`\`--sync git\` cannot send submodules: ${showPaths(submodules)}.`, USE_SNAPSHOT);
  }
  const pointers = await pointersAmong(folder, tree);
  if (pointers.length > 0) {
    throw usageError(`\`--sync git\` cannot send Git LFS files: ${showPaths(pointers)}.`, USE_SNAPSHOT);
  }
}

async function pointersAmong(folder: string, tree: string[]): Promise<string[]> {
  const suspects = tree.flatMap((record) => {
    const [, , id = '', size] = record.split(/\s+/, 4);
    return hasPointerSize(Number(size)) ? [{ id, size: Number(size), path: pathOfRecord(record) }] : [];
  });
  if (suspects.length === 0) return [];
  // Each reply is a line of header, the content, and a newline.
  const replies = await askGit(folder, ['cat-file', '--batch'], asLines(suspects.map(({ id }) => id)));
  const pointers: string[] = [];
  let at = 0;
  for (const { size, path } of suspects) {
    const start = replies.indexOf('\n', at) + 1;
    if (isPointer(replies.subarray(start, start + size))) pointers.push(path);
    at = start + size + 1;
  }
  return pointers;
}

/** Git writes straight to the file, so a large history never passes through this process. */
async function packObjects(folder: string, revisions: string[], path: string): Promise<void> {
  const args = ['pack-objects', '--revs', '--stdout', '--delta-base-offset', '--quiet'];
  const descriptor = openSync(path, 'wx', 0o600);
  try {
    const git = spawn('git', args, { cwd: folder, env: gitEnvironment(), stdio: ['pipe', descriptor, 'pipe'] });
    let stderr = '';
    git.stderr?.on('data', (chunk: Buffer) => {
      stderr += chunk;
    });
    // If git stops reading, its exit code says why.
    git.stdin?.on('error', () => {}).end(asLines(revisions));
    const [code] = await once(git, 'close');
    if (code !== 0) throw gitFailed(args, stderr);
  } finally {
    closeSync(descriptor);
  }
}

function asLines(lines: string[]): string {
  return `${lines.join('\n')}\n`;
}
