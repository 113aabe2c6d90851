import type { LedgerRecord } from '../model/pipeline.ts';
import { decodeRecord } from './format.ts';

const LARGE_CHARACTERS = 200_000;
const MOST_KEPT = 16;

/** By path, the least lately read first. */
const known = new Map<string, { text: string; record: LedgerRecord | undefined }>();

/** As `decodeRecord`. A wait reads a record several times a second, so a large one is decoded only when it has changed. */
export function decodeUnlessKnown(text: string, path: string): LedgerRecord | undefined {
  if (text.length < LARGE_CHARACTERS) return decodeRecord(text, path);
  const last = known.get(path);
  const entry = last?.text === text ? last : { text, record: decodeRecord(text, path) };
  known.delete(path);
  known.set(path, entry);
  for (const old of [...known.keys()].slice(0, -MOST_KEPT)) known.delete(old);
  return entry.record;
}
