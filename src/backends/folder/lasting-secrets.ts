import type { Secrets } from '../../model/spec.ts';
import { exportLines } from '../../runner/job-files.ts';
import { bytesFromText } from '../../text/bytes.ts';
import { ask } from '../../transport/shell.ts';
import { askRoot, type Root, rootScript } from './root.ts';

const STORE = `create_root
umask 077
new=$root/secrets/$name.new.$$
trap 'rm -f "$new"' EXIT
mkdir -p "$root/secrets" && cat >"$new" || cannot_write
[ "$(($(wc -c <"$new")))" -eq "$bytes" ] || fail "the secret was cut short."
mv -f "$new" "$root/secrets/$name.sh" || cannot_write`;

const FIND_MISSING = `open_root
for name in $names; do [ -r "$root/secrets/$name.sh" ] || mark "$name"; done`;

/** Replaces a file in the root that only its owner can read. */
export async function storeSecretFile(root: Root, name: string, secrets: Secrets, signal?: AbortSignal): Promise<void> {
  const content = bytesFromText(exportLines(secrets));
  const script = rootScript(root, undefined, { name, bytes: content.length }) + STORE;
  await ask(await root.shell(), { script, input: () => [content], signal });
}

export async function missingSecretFiles(root: Root, names: string[], signal?: AbortSignal): Promise<string[]> {
  const script = rootScript(root, undefined, { names: names.join(' ') }) + FIND_MISSING;
  return (await askRoot(root, script, signal)).map(({ name }) => name);
}
