import type { Run } from '../../model/run.ts';
import { unpacksOnNode } from '../../model/tasks.ts';
import mend from '../../runner/mend.sh?raw';
import nodeFolder from '../../runner/node-folder.sh?raw';
import { selfAndParents } from '../../text/paths.ts';
import { assignments, quote, quoteAll } from '../../text/shell-words.ts';
import { ask, compact } from '../../transport/shell.ts';
import type { OutputFile } from '../backend.ts';
import { parseListing } from '../outputs/listing.ts';
import { survey } from '../outputs/survey.ts';
import type { Place } from '../place.ts';
import script from './look.sh?raw';

/** The project's copy in one job folder. Paths are relative to it. */
export interface Contents {
  files: OutputFile[];
  emptyFolders: string[];
  /** What the job listed at its end, and the disk does not show, or shows in an older state. */
  missing: OutputFile[];
  /** Whether the job got as far as having its folder. */
  wasReady: boolean;
  isPurged: boolean;
  /** Those of sortie's own files that a next attempt goes on with. */
  history: string[];
}

export interface Look {
  /** By the folders' names. One that is not there is left out. */
  folders: Map<string, Contents>;
  gaps: string[];
}

const HISTORY = ['log', 'failures', 'fruitless'];

/** Lists all that these folders of a run hold, or only what their jobs wrote. A `rebuilt` folder has only the project's copy. */
export async function lookAtFolders(
  root: Place,
  run: Run,
  names: string[],
  of: 'whole' | 'written' | 'rebuilt',
  signal: AbortSignal | undefined,
): Promise<Look> {
  // A workdir may be of any size, and never travels.
  const isWorkdir = run.spec.sync === 'none';
  const settings = assignments({ is_whole: of === 'whole' && !isWorkdir, unpacks_on_node: unpacksOnNode(run) });
  const askHistory = `for own in ${HISTORY.join(' ')}; do [ ! -e ${quote(names[0] ?? '')}/$own ] || mark history $own; done`;
  const request = {
    locate: `cd ${quote(`${root.path}/jobs`)} 2>/dev/null || exit 0\n`,
    folders: `for name in ${quoteAll(names)}; do [ ! -d "$name" ] || echo "$name"; done`,
    of: isWorkdir ? undefined : of === 'written' ? of : ['**'],
    andThen: `${askHistory}\n${settings}${compact(nodeFolder + mend + script)}`,
  };
  const found = await survey(root.shell, run, request, signal);
  const sections = new Map(found?.reply.map(({ name, words, text }) => [[name, ...words].join(' '), text]));
  const folders = new Map<string, Contents>();
  const gaps = found?.gaps ?? [];
  for (const [name, { own, asListed, unlisted }] of found?.folders ?? []) {
    const listing = (kind: string): OutputFile[] => parseListing(sections.get(`${kind} ${name}`) ?? '');
    const has = (kind: string): boolean => sections.has(`${kind} ${name}`);
    const present = new Map(listing('present').map((file) => [file.path, file]));
    const wasReady = of === 'rebuilt' || ['before', 'ready', 'launched'].some((mark) => own.has(mark));
    const files = wasReady ? [...asListed, ...unlisted] : [];
    const emptyFolders =
      sections
        .get(`empty ${name}`)
        ?.split('\0')
        .slice(0, -1)
        .map((path) => path.slice(2)) ?? [];
    const stray = strayAmong(
      files.map(({ path }) => path),
      emptyFolders,
    );
    if (stray !== undefined) gaps.push(`it lists ${JSON.stringify(stray)}, which is not in it`);
    folders.set(name, {
      files,
      emptyFolders,
      missing: listing('listed').filter((listed) => isBehind(present.get(listed.path), listed)),
      wasReady,
      isPurged: wasReady ? has('purged') || (has('bare') && own.has('launched')) : !has('unmade'),
      history: HISTORY.filter((own) => sections.has(`history ${own}`)),
    });
  }
  return { folders, gaps };
}

/** Whether a job's runner has made its folder, and so has all that it inherits. */
export async function isReady(root: Place, { id }: Run, signal: AbortSignal | undefined): Promise<boolean> {
  const script = `[ ! -e ${quote(`${root.path}/jobs/${id}/ready`)} ] || mark ready\n`;
  return (await ask(root.shell, { script, signal })).length > 0;
}

/** A path that would lead out of the folder on another cluster, by itself or through a link. */
function strayAmong(files: string[], folders: string[]): string | undefined {
  const leaves = new Set(files);
  const strays = (path: string): boolean =>
    /(^|\/)(\.\.?)?(\/|$)/.test(path) ||
    selfAndParents(path)
      .slice(1)
      .some((parent) => leaves.has(parent));
  return [...files, ...folders].find(strays);
}

function isBehind(now: OutputFile | undefined, listed: OutputFile): boolean {
  if (!now) return true;
  return now.modifiedSeconds === listed.modifiedSeconds
    ? now.bytes < listed.bytes
    : now.modifiedSeconds < listed.modifiedSeconds;
}
