import { createHash } from 'node:crypto';
import type { JobSpec } from '../../../model/spec.ts';
import { textFromBytes } from '../../../text/bytes.ts';
import type { OutputFile, Outputs } from '../../backend.ts';
import { parseListing, selectOutputs } from '../../outputs/listing.ts';
import type { Readers } from '../../outputs/tree.ts';

/** The outputs in the log of a pod of version 1, or `undefined` if the contents do not fit the list. */
export function inlineOutputs(bundle: Buffer, spec: JobSpec): Outputs | undefined {
  const listEnd = bundle.indexOf('\n\n');
  const listed: OutputFile[] = [];
  const contents = new Map<string, Buffer>();
  let at = listEnd + 2;
  // Line by line, since a file that two globs name is there twice.
  for (const file of textFromBytes(bundle.subarray(0, Math.max(listEnd, 0)))
    .split('\n')
    .flatMap(parseListing)) {
    if (!contents.has(file.path)) listed.push(file);
    contents.set(file.path, bundle.subarray(at, at + file.bytes));
    at += file.bytes;
  }
  if (listEnd < 0 || at !== bundle.length) return undefined;
  const readers: Readers = {
    readSmall: async () => contents,
    async *readLarge({ path }, offset) {
      const content = contents.get(path) ?? Buffer.alloc(0);
      yield { data: content.subarray(offset) };
      yield { digest: createHash('sha256').update(content).digest('hex') };
    },
  };
  const files = selectOutputs(listed, spec);
  // Whatever else it wrote went with its pod.
  return { files, ...readers, written: async () => ({ files, gaps: [], ...readers }) };
}
