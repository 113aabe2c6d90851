import digests from '../../runner/digest.sh?raw';
import { assignments, quote, quoteAll } from '../../text/shell-words.ts';
import { ask, type Call, compact, type Section, sectionNamed } from '../../transport/shell.ts';
import { SLOWEST_DIGEST_BYTES_PER_MS } from '../outputs/over-shell.ts';
import { LIST_PATIENCE_MS } from '../outputs/survey.ts';
import type { Place } from '../place.ts';
import common from './common.sh?raw';
import { digestsIn, type Entry, entriesIn, linksIn } from './entries.ts';

/** One end of a transfer that is under way. */
export interface End extends Place {
  /** A link counts as what it leads to. */
  followsLinks: boolean;
  signal: AbortSignal | undefined;
}

export interface Listing {
  exists: boolean;
  entries: Map<string, Entry>;
  /** Why some of it could not be listed. */
  complaints: string[];
  umask: number;
}

const FUNCTIONS = compact(digests + common);
const PATIENCE_MS = 60_000;
const PATHS_IN_A_CALL = 20_000;
const ENTER_IF_THERE = 'mark umask "$(umask)"\n[ -e "$base" ] || exit 0\nenter_base\n';

/** A call with the shared functions. `bytes` is how much it may hash while it says nothing. */
export function callAt({ path, followsLinks, signal }: End, script: string, bytes = 0): Call {
  return {
    script: assignments({ base: path, follow: followsLinks }) + FUNCTIONS + script,
    patienceMs: bytes
      ? Math.min(PATIENCE_MS + Math.round(bytes / SLOWEST_DIGEST_BYTES_PER_MS), 2 ** 31 - 1)
      : LIST_PATIENCE_MS,
    signal,
  };
}

/** The words for these paths, none of which a program can take for an option. */
export function pathWords(paths: string[]): string {
  return quoteAll(paths.map((path) => (path === '.' ? path : `./${path}`)));
}

export function bytesOf(entries: Entry[]): number {
  return entries.reduce((sum, { kind, bytes }) => sum + (kind === 'file' ? bytes : 0), 0);
}

/** All under a place, but for what has an `exclude`d name. */
export async function listTree(end: End, exclude: string[]): Promise<Listing> {
  const pruning = exclude.map((name) => `-name ${quote(name.replace(/[*?[\\]/g, '\\$&'))} -prune -o`);
  return listingIn(await ask(end.shell, callAt(end, `${ENTER_IF_THERE}describe_tree ${pruning.join(' ')}`)));
}

/** Those of these paths that are there. */
export async function listPaths(end: End, paths: string[]): Promise<Listing> {
  const parts: Listing[] = [];
  for (const some of slices(['.', ...paths], PATHS_IN_A_CALL))
    parts.push(listingIn(await ask(end.shell, callAt(end, `${ENTER_IF_THERE}describe ${pathWords(some)}`))));
  return { ...(parts[0] as Listing), entries: new Map(parts.flatMap(({ entries }) => [...entries])) };
}

/** For each entry, what shows its content: a file's SHA-256, or a link's text. `undefined` if it cannot be read. */
export async function readContents(end: End, entries: Entry[]): Promise<(string | undefined)[]> {
  const contents = new Map<Entry, string | undefined>();
  for (const some of slices(entries, PATHS_IN_A_CALL)) {
    const [files = [], links = []] = ['file', 'link'].map((kind) => some.filter((entry) => entry.kind === kind));
    const [filePaths = [], linkPaths = []] = [files, links].map((own) => own.map(({ path }) => path));
    const script = `enter_base\nsend_digests ${pathWords(filePaths)}\nsend_links ${pathWords(linkPaths)}`;
    const call = callAt(end, script, bytesOf(files));
    const reply = await ask(end.shell, { ...call, patienceMs: Math.max(call.patienceMs ?? 0, LIST_PATIENCE_MS) });
    const found = [...digestsIn(reply, filePaths), ...linksIn(reply)];
    for (const [at, entry] of [...files, ...links].entries()) contents.set(entry, found[at] || undefined);
  }
  return entries.map((entry) => contents.get(entry));
}

export function* slices<T>(items: T[], most: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += most) yield items.slice(at, at + most);
}

function listingIn(reply: Section[]): Listing {
  const listing = sectionNamed(reply, 'listing');
  const said = sectionNamed(reply, 'complaints')?.text.split('\n') ?? [];
  return {
    exists: listing !== undefined,
    entries: entriesIn(reply),
    umask: Number.parseInt(sectionNamed(reply, 'umask')?.words[0] ?? '', 8) & 0o077,
    // A link that leads round in a circle hides no file.
    complaints: said.filter((line) => line && !/loop detected|causes a cycle|levels of symbolic|link loop/i.test(line)),
  };
}
