import type { Pack } from '../../model/spec.ts';
import digest from '../../runner/digest.sh?raw';
import unpack from '../../runner/unpack.sh?raw';
import { packPath } from '../../snapshot/index.ts';
import { assignments, quote, quoteAll } from '../../text/shell-words.ts';
import { localShell } from '../../transport/local.ts';
import { ask, compact } from '../../transport/shell.ts';
import { LIST_PATIENCE_MS } from '../outputs/survey.ts';
import type { Place } from '../place.ts';

/** A folder on this machine that stands in for a cluster's root. */
export function rootHere(path: string, env: NodeJS.ProcessEnv): Place {
  return { name: 'this machine', path, shell: localShell('this machine', env) };
}

/** Gives each of these job folders the snapshot as its `work`, in the way that the runner does. */
export async function unpackInto(
  root: Place,
  names: string[],
  { home, packs }: { home: string; packs: Pack[] },
  signal: AbortSignal | undefined,
): Promise<void> {
  const script = [
    assignments({ root: root.path, dir: `${root.path}/jobs/.snapshot` }),
    compact(digest + unpack),
    'set -e\nmkdir -p "$dir/packs"\n',
    ...packs.map((pack) => `ln -s ${quote(packPath(home, pack))} "$dir/packs/${pack.name}"\n`),
    `for pack in ${quoteAll(packs.map(({ name }) => name))}; do echo "$pack"; done >"$dir/packs/order"\n`,
    `for name in ${quoteAll(names)}; do unpack "$root/jobs/$name/work" || exit; mark unpacked; done\n`,
  ].join('');
  await ask(root.shell, { script, patienceMs: LIST_PATIENCE_MS, signal });
}
