import { join } from 'node:path';
import type { Watcher } from '../../model/progress.ts';
import type { Pack } from '../../model/spec.ts';
import { readCache, writeAtomically } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { ask, compact } from '../../transport/shell.ts';
import { packsPayloadBytes, payload } from './payload.ts';
import receive from './receive.sh?raw';
import { type Root, rootScript } from './root.ts';

/** A slow disk can take this long over the last bytes of an upload. */
export const UPLOAD_PATIENCE_MS = 120_000;
const REMEMBERED_PACKS = 500;

/**
 * The packs that the root is believed to lack. The belief saves a round trip, and may be wrong either way:
 * the root then says that one is missing, or gets one twice.
 */
export function packsToSend(root: Root, packs: Pack[]): Pack[] {
  const known = new Set(readCache<string[]>(cacheFile(root)));
  return packs.filter(({ name }) => !known.has(name));
}

export function rememberPacks(root: Root, packs: Pack[]): void {
  const names = [...(readCache<string[]>(cacheFile(root)) ?? []), ...packs.map(({ name }) => name)];
  writeAtomically(cacheFile(root), JSON.stringify([...new Set(names)].slice(-REMEMBERED_PACKS)));
}

export function forgetPacks(root: Root): void {
  writeAtomically(cacheFile(root), '[]');
}

export function totalBytes(packs: Pack[]): number {
  return packs.reduce((sum, pack) => sum + pack.bytes, 0);
}

/** Sends the packs that the root really lacks, and gives their size. Many submissions at once send them once. */
export function uploadPacks(root: Root, packs: Pack[], { onProgress, signal }: Watcher): Promise<number> {
  const upload = async (): Promise<number> => {
    const shell = await root.shell();
    const lacking = `open_root\nfor pack in $packs; do [ -e "$root/packs/$pack" ] || mark "$pack"; done`;
    const script = rootScript(root, undefined, { packs: packs.map(({ name }) => name).join(' ') }) + lacking;
    const names = new Set((await ask(shell, { script, signal })).map(({ name }) => name));
    const missing = packs.filter(({ name }) => names.has(name));
    const total = totalBytes(missing);
    if (missing.length) {
      await ask(shell, {
        script: rootScript(root, undefined, { id: 'packs' }) + compact(receive),
        input: () => payload(root.home, missing, {}, (bytes) => onProgress?.({ step: 'upload', bytes, total })),
        inputBytes: packsPayloadBytes(missing),
        patienceMs: UPLOAD_PATIENCE_MS,
        signal,
      });
    }
    if (!root.isFleeting) rememberPacks(root, packs);
    return total;
  };
  return withLock(join(root.home, 'locks', `upload-${root.identity}`), upload, signal);
}

function cacheFile(root: Root): string {
  return join(root.home, 'cache', `packs-${root.identity}.json`);
}
