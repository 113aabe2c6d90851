import { opendirSync } from 'node:fs';
import type { LeftBehind } from '../model/left-behind.ts';
import { hasCredentialName } from './credentials.ts';
import { canTravel, isFolder, locate, peekState } from './file-state.ts';
import { byPath, childOf, nameOf, parentOf, showPaths } from './paths.ts';

/** What tools make for themselves, and no job misses. */
const LITTER =
  /^(?:__pycache__|\.\w+_cache|\.cache|\.ipynb_checkpoints|\.hypothesis|\.coverage|htmlcov|node_modules|\.venv|\.pixi|\.[tn]ox|\.direnv|\.eggs|\.idea|\.vscode|\.DS_Store|Thumbs\.db|\.sortie-results|\.(?:git|sortie)ignore)$|\.(?:py[co]|sw[op]|egg-info)$|~$/;
const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta', 'CACHEDIR.TAG'];

/** Past this, a folder's entries with one ending count as one, `FOLDER/*`. They are a dataset or a build's products. */
const MOST_ALIKE = 30;
const MOST_LOOKED_AT = 300;
const SHOWN = 5;

export function isLitter(path: string): boolean {
  return LITTER.test(nameOf(path));
}

/** Whether a folder is an environment or a cache, whatever its name. */
export function isEnvironment(root: string, folder: string): boolean {
  return ENVIRONMENT_MARKS.some((mark) => peekState(root, childOf(folder, mark)));
}

/** The topmost paths that stay home. Few of them are looked at, however many there are. */
export class Remainder {
  /** By folder, and then by the name's ending. Of a crowd, only enough is kept to know it for one. */
  private readonly byFolder = new Map<string, Map<string, LeftBehind[]>>();

  constructor(private readonly root: string) {}

  add(path: string, reason: LeftBehind['reason']): void {
    if (isLitter(path)) return;
    const folder = parentOf(path);
    const byEnding = this.byFolder.get(folder) ?? new Map<string, LeftBehind[]>();
    const ending = /\.[a-z]\w*$/i.exec(nameOf(path))?.[0] ?? '';
    const alike = byEnding.get(ending) ?? [];
    if (alike.length > MOST_ALIKE) return;
    this.byFolder.set(folder, byEnding.set(ending, [...alike, { path, reason }]));
  }

  /** `emptyFolders` are those that git ignores. With nothing in them to keep home, they travel. */
  sortOut(): { left: LeftBehind[]; emptyFolders: string[] } {
    const left: LeftBehind[] = [];
    const emptyFolders: string[] = [];
    const entries = [...this.byFolder]
      .sort(([a], [b]) => depthOf(a) - depthOf(b) || (a < b ? -1 : 1))
      .flatMap(([folder, inside]) => summarise(folder, [...inside.values()]));
    for (const { path, reason } of entries.slice(0, MOST_LOOKED_AT)) {
      const state = peekState(this.root, path);
      if (!state || !isFolder(state)) {
        if (state ? canTravel(state) : path.endsWith('/*')) left.push(classify(path, reason));
      } else if (reason === 'git' && this.isEmpty(path)) {
        emptyFolders.push(path);
      } else if (!isEnvironment(this.root, path)) {
        left.push(classify(`${path}/`, reason));
      }
    }
    return { left, emptyFolders };
  }

  private isEmpty(path: string): boolean {
    try {
      const folder = opendirSync(locate(this.root, path), { bufferSize: 1 });
      const first = folder.readSync();
      folder.closeSync();
      return first === null;
    } catch {
      return false;
    }
  }
}

/** What `.sortieignore` lists is the user's own wish, and is not told back. */
export function notesAbout(left: LeftBehind[]): string[] {
  const line = (wanted: LeftBehind['reason'], what: string, fix: string): string[] => {
    const paths = left.filter(({ reason }) => reason === wanted).map(({ path }) => path);
    return paths.length > 0 ? [`${what}: ${showPaths(paths, SHOWN)}. ${fix}`] : [];
  };
  return [
    ...line('credential', 'Credentials stay home', 'To send one, add !NAME to .sortieignore.'),
    ...line('git', 'Not sent, as git ignores them', 'To send one, add !/PATH to .sortieignore.'),
  ];
}

function classify(path: string, reason: LeftBehind['reason']): LeftBehind {
  return { path, reason: reason === 'git' && hasCredentialName(path) ? 'credential' : reason };
}

/** Beside a crowd, a file with an ending of its own is told by name, and first: it is the configuration among the logs. */
function summarise(folder: string, groups: LeftBehind[][]): LeftBehind[] {
  const few = groups.flatMap((alike) => (alike.length > MOST_ALIKE ? [] : alike)).sort(byPath);
  const crowd = groups.flatMap((alike) => (alike.length > MOST_ALIKE ? alike : []));
  // `*` alone would read as the whole project.
  return few.concat(folder && crowd[0] ? [{ path: `${folder}/*`, reason: crowd[0].reason }] : crowd);
}

function depthOf(folder: string): number {
  return folder ? folder.split('/').length : 0;
}
