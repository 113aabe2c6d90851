import type { Run, Submission } from '../../model/run.ts';
import { quote } from '../../text/shell-words.ts';
import { ask, sectionNamed } from '../../transport/shell.ts';
import type { Disks } from '../handoff/disks.ts';
import type { Place } from '../place.ts';
import { REMOVE_PATIENCE_MS } from './files.ts';
import { askRoot, type Root, rootScript } from './root.ts';

export function folderDisks(root: Root): Disks {
  return {
    rootsOf: async (run, signal) => [await placeOfRoot(root, 'need_root', run, signal)],
    rootFor: (_job, { signal }) => placeOfRoot(root, 'create_root', undefined, signal),
    unstage: (job, signal) => removeStaged(root, job, signal),
  };
}

export async function placeOfRoot(
  root: Root,
  opening: 'need_root' | 'create_root',
  run: Run | undefined,
  signal: AbortSignal | undefined,
): Promise<Place> {
  const reply = await askRoot(root, `${rootScript(root, run, {})}${opening}\nmark root\nprintf %s "$root"\n`, signal);
  return { name: root.cluster, path: sectionNamed(reply, 'root')?.text ?? '', shell: await root.shell() };
}

export async function removeStaged(root: Root, { id }: Submission, signal: AbortSignal | undefined): Promise<void> {
  const removal = `open_root\nstaged=$root/staged/${quote(id)}\nrm -rf "$staged" 2>/dev/null || { chmod -R u+rwX "$staged" && rm -rf "$staged"; }\n`;
  const script = rootScript(root, undefined, {}) + removal;
  await ask(await root.shell(), { script, patienceMs: REMOVE_PATIENCE_MS, signal });
}
