import { CARRIED_FILE } from '../../model/carried.ts';
import { ask, compact, sectionNamed } from '../../transport/shell.ts';
import type { Discovered } from '../discovered.ts';
import script from './discover.sh?raw';
import { type Root, rootScript } from './root.ts';

/** Listing the folders of a large sweep on a network disk says nothing for a while. */
const PATIENCE_MS = 120_000;

/** This user's jobs in a root. A root that is not there has none. */
export async function discoverInRoot(root: Root, signal?: AbortSignal): Promise<Discovered[]> {
  const call = rootScript(root, undefined, { record: CARRIED_FILE }) + compact(script);
  const reply = await ask(await root.shell(), { script: call, patienceMs: PATIENCE_MS, signal });
  const records = recordsIn(sectionNamed(reply, 'records')?.text ?? '');
  const expanded = sectionNamed(reply, 'root')?.text;
  const found: Discovered[] = [];
  for (const { name, words } of reply) {
    const [first = '', site] = words;
    const last = found.at(-1);
    if (name === 'job') found.push({ id: first, record: records.get(first) ?? '' });
    else if (name === 'older') found.push({ id: first });
    else if (name === 'cancelled' && last) last.isCancelled = true;
    else if (name === 'placed' && last && /^\d+ \w[\w.@-]*$/.test(words.join(' ')))
      last.placement = { nativeId: first, root: expanded, site };
  }
  return found;
}

/** Reads grep's lines `ID/FILE:TEXT`. */
function recordsIn(text: string): Map<string, string> {
  const records = new Map<string, string>();
  for (const line of text.split('\n')) {
    const id = line.slice(0, line.indexOf('/'));
    records.set(id, `${records.get(id) ?? ''}${line.slice(line.indexOf(':') + 1)}\n`);
  }
  return records;
}
