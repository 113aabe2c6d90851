import { bytesFromText, textFromBytes } from '../text/bytes.ts';
import { askGit, complaintOf, gitFailed, runGit, saysNoRepository, splitRecords, submodulesAmong } from './git.ts';

/** What git says of a folder. Paths are relative to it. */
export type Listing =
  | ({ kind: 'files' } & Files)
  /** Git has no say here: it is not installed, or no repository covers the folder. */
  | { kind: 'none' }
  | { kind: 'refused'; reason: string };

export interface Files {
  /** All that git tracks or would add, sorted. A repository inside is one entry. */
  chosen: string[];
  untracked: Set<string>;
  /** Tracked files that differ from the index, or are gone. */
  modified: string[];
}

const LIST = ['ls-files', '-z', '-t', '--cached', '--modified', '--others', '--exclude-standard'];

/** `prefix` is put before each path. */
export async function listWithGit(folder: string, prefix: string): Promise<Listing> {
  const listed = await runGit(folder, LIST);
  if (!listed || saysNoRepository(listed.stderr)) return { kind: 'none' };
  // Each record is a tag, a space, a path and a NUL.
  const text = listed.code === 0 ? textFromBytes(listed.stdout) : '';
  // `./` is how git lists a folder that is itself a submodule with no repository.
  if (text.startsWith('./\0', 2) || (!text && (await isIgnoredWhole(folder)))) return { kind: 'none' };
  if (listed.code !== 0) return { kind: 'refused', reason: complaintOf(listed.stderr) };
  const chosen: string[] = [];
  const untracked = new Set<string>();
  const modified: string[] = [];
  for (let at = 0, end = text.indexOf('\0'); end >= 0; at = end + 1, end = text.indexOf('\0', at)) {
    const path = prefix + text.slice(at + 2, text[end - 1] === '/' ? end - 1 : end);
    (text[at] === 'C' ? modified : chosen).push(path);
    if (text[at] === '?') untracked.add(path);
  }
  // Tracked and untracked files come as two sorted runs, and a file in conflict comes once for each side.
  return { kind: 'files', chosen: chosen.sort().filter((path, at) => path !== chosen[at - 1]), untracked, modified };
}

export async function listSubmodules(folder: string): Promise<Set<string>> {
  return new Set(submodulesAmong(splitRecords(await askGit(folder, ['ls-files', '-z', '--stage']))));
}

/** The files whose changes are staged. Before the first commit there are none. */
export async function listStaged(folder: string): Promise<string[]> {
  const result = await runGit(folder, ['diff-index', '--cached', '--name-only', '--relative', '-z', 'HEAD', '--']);
  return result?.code === 0 ? splitRecords(result.stdout) : [];
}

/** For each of these paths, whether git's patterns exclude it. */
export async function areIgnored(folder: string, paths: string[]): Promise<boolean[]> {
  // Without `./`, git takes a leading colon for the magic of a pathspec.
  const asked = paths.map((path) => `./${path}`);
  const args = ['check-ignore', '--no-index', '--stdin', '-z'];
  const result = await runGit(folder, args, bytesFromText(`${asked.join('\0')}\0`));
  if (result?.code !== 0 && result?.code !== 1) throw gitFailed(args, result?.stderr);
  const ignored = new Set(splitRecords(result.stdout));
  return asked.map((path) => ignored.has(path));
}

async function isIgnoredWhole(folder: string): Promise<boolean> {
  const prefix = (await runGit(folder, ['rev-parse', '--show-prefix']))?.stdout.toString().slice(0, -1);
  return Boolean(prefix) && (await runGit(folder, ['check-ignore', '--quiet', '.']))?.code === 0;
}
