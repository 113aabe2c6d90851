import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import type { Entry } from '../../backends/transfer/entries.ts';
import { type End, type Listing, listPaths, listTree } from '../../backends/transfer/reading.ts';
import type { Item } from '../../backends/transfer/target.ts';
import { SortieError } from '../../errors.ts';
import { groupBy } from '../../text/groups.ts';
import { selfAndParents } from '../../text/paths.ts';
import { isUnsafePath, LEAVES_FOLDER } from '../results/placing.ts';
import type { Rules } from './rules.ts';

export interface Survey {
  /** The mode of the source's own folder. */
  mode: number;
  /** Parents first. */
  folders: Item[];
  /** Files and links. */
  items: Item[];
  there: Listing;
  problems: string[];
}

const FOLDER_MODE = 0o755;

/** What the source has to give, and what the target has under those names; with `mirrors`, all that it has. */
export async function survey(source: End, target: End, rules: Rules): Promise<Survey> {
  const asked = rules.paths && new Set(rules.paths.filter(isSafe));
  const [here, whole] = await Promise.all([
    asked ? listPaths(source, withParents([...asked])) : listTree(source, [PARTIAL_FOLDER, ...(rules.exclude ?? [])]),
    rules.mirrors ? listTree(target, [PARTIAL_FOLDER]) : undefined,
  ]);
  if (!here.exists) throw new SortieError('cluster', `${source.name} has no folder ${source.path}.`, 'Check the path.');
  const top = here.entries.get('.');
  here.entries.delete('.');
  const problems = [...here.complaints, ...(whole?.complaints ?? [])];
  for (const path of rules.paths ?? here.entries.keys()) {
    if (!isSafe(path)) problems.push(notCopied(path, LEAVES_FOLDER));
    else if (!here.entries.has(path)) problems.push(notCopied(path, 'it is not there'));
  }

  const itemOf = (entry: Entry): Item => ({
    ...entry,
    to: rules.renamesTo ?? entry.path,
    inTheWay: rules.keepsEdits ? 'keep' : 'replace',
  });
  const given = [...here.entries.values()].filter(
    ({ path, kind }) => isSafe(path) && kind !== 'other' && (asked?.has(path) ?? true),
  );
  const items = given.filter(({ kind }) => kind !== 'folder').map(itemOf);
  const parents = given.flatMap(({ path, kind }) =>
    selfAndParents(path).filter((up) => up !== path || kind === 'folder'),
  );
  const folders = [...new Set(parents)].sort().map((path) => {
    const entry = here.entries.get(path);
    // The way to one of `paths` may lead through a link.
    return itemOf(
      entry?.kind === 'folder' ? entry : { ...((entry ?? given[0]) as Entry), path, kind: 'folder', mode: FOLDER_MODE },
    );
  });
  const there =
    whole ??
    (await listPaths(
      target,
      [...folders, ...items].map(({ to }) => to),
    ));
  there.entries.delete('.');
  if (!rules.keepsEdits) guardCase(items, there);
  const umask = rules.heedsUmask ? there.umask : 0;
  for (const item of [...folders, ...items]) item.mode = modeFor(item, rules) & ~umask;
  const mode = ((rules.paths ? FOLDER_MODE : (top?.mode ?? FOLDER_MODE)) | 0o700) & ~umask;
  return { mode, folders, items, there, problems };
}

export function notCopied(path: string, why: string): string {
  return `${path} was not copied: ${why}.`;
}

/** A copy has to be read to be verified, and a folder has to take files. */
function modeFor({ kind, mode }: Entry, { keepsEdits }: Rules): number {
  return mode | (kind === 'folder' ? 0o700 : keepsEdits ? 0o600 : 0o400);
}

function isSafe(path: string): boolean {
  return !isUnsafePath(path) && path.split('/', 1)[0]?.toLowerCase() !== PARTIAL_FOLDER;
}

function withParents(paths: string[]): string[] {
  return [...new Set(paths.flatMap(selfAndParents))];
}

/** On a disk that ignores case, one of two such files would quietly take the other's place. */
function guardCase(items: Item[], { entries }: Listing): void {
  for (const alike of groupBy(items, ({ to }) => to.toLowerCase()).values())
    for (const item of alike) if (alike.length > 1 && !entries.has(item.to)) item.inTheWay = 'stop';
}
