import { createHash } from 'node:crypto';
import { createReadStream, readFileSync } from 'node:fs';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import type { Watcher } from '../model/progress.ts';
import type { Pack, Snapshot } from '../model/spec.ts';
import { throwIfInterrupted } from '../system/time.ts';
import { bytesFromText } from '../text/bytes.ts';
import { selfAndParents } from '../text/paths.ts';
import { chooseFiles } from './choose.ts';
import { digestOf } from './content.ts';
import { canTravel, isSymlink } from './file-state.ts';
import { askGit, pathOfRecord, splitRecords } from './git.ts';
import { Pace } from './pace.ts';
import type { SnapshotRequest } from './request.ts';
import { isStored, packPath } from './store.ts';

/** For each file and link, a text that differs whenever its content or its kind does. Times play no part. */
export type Digests = Map<string, string>;

const OWNER_RUNS = 0o100;

/** Reads what snapshots hold from their packs, and so what their jobs really got. Each pack is read once. */
export class SnapshotReader {
  private readonly packs = new Map<string, Digests>();

  constructor(
    private readonly home: string,
    private readonly signal?: AbortSignal,
  ) {}

  /** Gives `undefined` if a pack is no longer on this machine. */
  async digests({ packs }: Snapshot): Promise<Digests | undefined> {
    if (!packs.every((pack) => isStored(this.home, pack))) return undefined;
    const digests: Digests = new Map();
    for (const pack of packs) {
      if (pack.name.endsWith('.del')) {
        const removed = new Set(readFileSync(packPath(this.home, pack), 'utf8').split('\0'));
        for (const path of digests.keys())
          if (selfAndParents(path).some((part) => removed.has(part))) digests.delete(path);
        continue;
      }
      const added = this.packs.get(pack.name) ?? (await this.read(pack));
      this.packs.set(pack.name, added);
      for (const [path, digest] of added) digests.set(path, digest);
    }
    return digests;
  }

  private async read(pack: Pack): Promise<Digests> {
    const digests: Digests = new Map();
    const onReadEntry = (entry: ReadEntry): void => {
      const isLink = entry.type === 'SymbolicLink';
      const hash = createHash('sha256').update(entry.linkpath ?? '');
      entry.on('data', (chunk) => hash.update(chunk));
      entry.on('end', () => {
        if (entry.type !== 'Directory') add(digests, entry.path, isLink, entry.mode ?? 0, hash.digest('hex'));
      });
    };
    const parser = new Parser({ strict: true, onReadEntry });
    await new Promise((resolve, reject) => {
      parser.on('end', resolve).on('error', reject);
      createReadStream(packPath(this.home, pack)).on('error', reject).pipe(parser);
    });
    throwIfInterrupted(this.signal);
    return digests;
  }
}

/** Those of the snapshot that would be taken now. It writes nothing. */
export async function folderDigests(request: SnapshotRequest, watcher: Watcher): Promise<Digests> {
  const { files } = await chooseFiles(request, watcher);
  const [digests, pace] = [new Map(), new Pace(watcher.signal)];
  for (const file of files.filter(canTravel)) {
    const digest = await digestOf(request.folder, file, pace);
    if (digest) add(digests, bytesFromText(file.path).toString(), isSymlink(file), file.mode, digest);
  }
  return digests;
}

/** Those of the whole repository, by their paths from the project. They compare only with another commit's. */
export async function commitDigests(project: string, commit: string): Promise<Digests> {
  const records = splitRecords(await askGit(project, ['ls-tree', '-rz', commit, '--', ':/']));
  return new Map(records.filter(Boolean).map((record) => [pathOfRecord(record), record]));
}

/** The paths that are links, in a snapshot's digests or a commit's. */
export function linksIn(digests: Digests): string[] {
  return [...digests].flatMap(([path, digest]) => (/^(link|120000) /.test(digest) ? path : []));
}

/** Names that are no UTF-8 may read alike, and then share an entry. */
function add(digests: Digests, path: string, isLink: boolean, mode: number, digest: string): void {
  const kind = isLink ? 'link' : mode & OWNER_RUNS ? 'program' : 'file';
  digests.set(path, `${digests.get(path) ?? ''}${kind} ${digest}`);
}
