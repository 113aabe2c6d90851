import type { Finished } from '../system/processes.ts';
import { askGit, complaintOf, runGit, saysNoRepository, splitRecords, submodulesAmong } from './git.ts';

/** What git says of a folder. Paths are relative to it, and one that ends in a slash is a folder left unopened. */
export type Listing =
  | { kind: 'files'; chosen: string[]; ignored: string[]; unreadableFolders: string[] }
  /** Git has no say here: it is not installed, or no repository covers the folder. */
  | { kind: 'none' }
  | { kind: 'refused'; reason: string };

const LIST_UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard'];

export async function listWithGit(folder: string, { withIgnored }: { withIgnored: boolean }): Promise<Listing> {
  const results = await Promise.all([
    runGit(folder, [...LIST_UNTRACKED, '--cached']),
    withIgnored ? listIgnored(folder) : undefined,
  ]);
  const [listed, ignored] = results;
  if (!listed || saysNoRepository(listed.stderr)) return { kind: 'none' };
  const chosen = listed.code === 0 ? splitRecords(listed.stdout) : [];
  // `./` is how git lists a folder that is itself a submodule with no repository.
  if (chosen[0] === './' || (chosen.length === 0 && (await isIgnoredWhole(folder)))) return { kind: 'none' };
  const failed = results.find((result) => result && result.code !== 0);
  if (failed) return { kind: 'refused', reason: complaintOf(failed.stderr) };
  return {
    kind: 'files',
    // Tracked and untracked files come as two sorted runs, and a file in conflict comes once for each side.
    chosen: chosen.sort().filter((path, index) => path !== chosen[index - 1]),
    ignored: ignored ? splitRecords(ignored.stdout).filter((path) => path !== './') : [],
    unreadableFolders: await unreadableFolders(folder, listed.stderr),
  };
}

export async function listSubmodules(folder: string): Promise<Set<string>> {
  return new Set(submodulesAmong(splitRecords(await askGit(folder, ['ls-files', '-z', '--stage']))));
}

async function listIgnored(folder: string): Promise<Finished | undefined> {
  const brief = await runGit(folder, [...LIST_UNTRACKED, '--ignored', '--directory']);
  // `--directory` makes git die of an internal error when it would name a folder above this one.
  return brief?.code === 0 ? brief : runGit(folder, [...LIST_UNTRACKED, '--ignored']);
}

async function isIgnoredWhole(folder: string): Promise<boolean> {
  return (await prefixOf(folder)) !== '' && (await runGit(folder, ['check-ignore', '--quiet', '.']))?.code === 0;
}

/** Git only warns of these, and names them from the repository's root. */
async function unreadableFolders(folder: string, stderr: string): Promise<string[]> {
  const warnings = [...stderr.matchAll(/^warning: could not open directory '(.+)\/': /gm)];
  const prefix = warnings.length > 0 ? await prefixOf(folder) : '';
  return warnings.map(([, path = '']) => path.slice(prefix.length));
}

async function prefixOf(folder: string): Promise<string> {
  return (await runGit(folder, ['rev-parse', '--show-prefix']))?.stdout.toString().slice(0, -1) ?? '';
}
