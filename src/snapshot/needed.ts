import { readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import { type SortieError, usageError } from '../errors.ts';
import { howToSend, type LeftBehind, whyLeft } from '../model/left-behind.ts';
import { bytesFromText } from '../text/bytes.ts';
import { hasCredentialName } from './credentials.ts';
import { canTravel, type FileState, isFolder, isRegular, isSymlink, locate, peekState } from './file-state.ts';
import { askGit } from './git.ts';
import { isEnvironment, isLitter } from './left-behind.ts';
import { parentOf, showPath } from './paths.ts';
import { reasonOf } from './rules.ts';
import type { Selection } from './selection.ts';

const MOST_LINKS = 16;
const IF_WRITTEN = 'If the job writes it, name it in --outputs, or remove the copy here.';

/** Refuses a job that would lack a file which is here, and which it needs. */
export function refuseIfNeededStays(selection: Selection, files: FileState[], needed: string[]): void {
  const { root } = selection;
  let sent: Set<string> | undefined;
  for (const named of needed) {
    const route = routeTo(root, named) ?? [];
    // The job makes environments and caches anew, or is given them.
    if (route.length === 0 || isInEnvironment(root, named)) continue;
    // A Mac's git and its disk may spell one name in two ways.
    sent ??= new Set(files.map(({ path }) => path.normalize()));
    const missing = route.find((path) => !sent?.has(path.normalize()));
    if (missing) throw refusal(selection, named, missing);
  }
}

/** The same, for a job that gets a commit. */
export async function refuseIfNeededUncommitted(root: string, commit: string, needed: string[]): Promise<void> {
  const files = needed
    .flatMap((path) => routeTo(root, path) ?? [])
    .filter((path) => !/^\.\.\/|\n/.test(path) && !isInEnvironment(root, path));
  if (files.length === 0) return;
  const asked = bytesFromText(files.map((path) => `${commit}:./${path}\n`).join(''));
  const replies = (await askGit(root, ['cat-file', '--batch-check'], asked)).toString().split('\n');
  const missing = files.find((_, index) => replies[index]?.endsWith(' missing'));
  if (!missing) return;
  throw usageError(
    `The command names ${showPath(missing)}, which is not committed, so under --sync git the job would not have it.`,
    `Commit it, or use --sync snapshot. ${IF_WRITTEN}`,
  );
}

/** The links on the way to a file, and the file. Gives `undefined` if no file is there, or the cluster may have one. */
function routeTo(root: string, path: string, links: string[] = []): string[] | undefined {
  if (path.startsWith('../')) return isRegular(peekState(root, path) ?? { mode: 0 }) ? [...links, path] : undefined;
  const parts = path.split('/');
  for (let depth = 1; depth <= parts.length && links.length < MOST_LINKS; depth++) {
    const state = peekState(root, parts.slice(0, depth).join('/'));
    if (!state) return undefined;
    if (isFolder(state)) continue;
    if (!isSymlink(state)) return depth === parts.length && canTravel(state) ? [...links, path] : undefined;
    const target = readlinkSync(locate(root, state.path));
    if (posix.isAbsolute(target)) return undefined;
    return routeTo(root, posix.join(parentOf(state.path), target, ...parts.slice(depth)), [...links, state.path]);
  }
  return undefined;
}

function isInEnvironment(root: string, path: string): boolean {
  for (let at = parentOf(path); at; at = parentOf(at)) if (isLitter(at) || isEnvironment(root, at)) return true;
  return false;
}

function refusal({ rules, credentials }: Selection, named: string, path: string): SortieError {
  const subject = `The command names ${showPath(named)}, ${path === named ? 'which' : `but ${showPath(path)}`}`;
  if (path.startsWith('../')) {
    const fix =
      'Copy it into the project, or submit from a folder that holds both. For data that is on the cluster, use `links`.';
    return usageError(`${subject} lies outside the project, and is not sent.`, fix);
  }
  const verdict = rules.judge(path, rules.judgeFolder(parentOf(path)), false, true);
  const reason = verdict.travels ? 'git' : reasonOf(verdict);
  if (!reason) {
    return usageError(
      `${subject} is never sent: it is an env file, or among the results or files of sortie or git.`,
      "An env file's variables are set in the job already. For another job's results, use --from, or copy them into the project.",
    );
  }
  const isSecret = credentials.includes(path) || (reason === 'git' && hasCredentialName(path));
  const left: LeftBehind = { path, reason: isSecret ? 'credential' : reason };
  return usageError(`${subject} is not sent: ${whyLeft(left)}.`, howToSend(left) + (isSecret ? '' : ` ${IF_WRITTEN}`));
}
