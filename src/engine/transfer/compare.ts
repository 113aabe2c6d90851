import type { Entry } from '../../backends/transfer/entries.ts';
import { bytesOf, type End, readContents } from '../../backends/transfer/reading.ts';
import type { Item } from '../../backends/transfer/target.ts';
import type { Watcher } from '../../model/progress.ts';
import { formatBytes } from '../../text/format.ts';
import { selfAndParents } from '../../text/paths.ts';
import type { Journal } from './journal.ts';
import type { Rules } from './rules.ts';
import type { Survey } from './survey.ts';

/** Hashing this much takes long enough to need a word. */
const TOLD_BYTES = 2 * 1024 ** 3;

export interface Comparison {
  wanted: Item[];
  /** Those that the target has, by their digests, and for which the journal does not vouch yet. */
  confirmed: Map<Item, Entry>;
}

/** Finds what has to travel. A size and a time prove nothing: where the journal does not vouch, digests decide. */
export async function compare(
  source: End,
  target: End,
  { items, there }: Survey,
  journal: Journal,
  rules: Rules & Pick<Watcher, 'onNote'>,
): Promise<Comparison> {
  const wanted: Item[] = [];
  const doubtful = new Map<Item, Entry>();
  for (const item of items) {
    const copy = there.entries.get(item.to);
    const isBehindLink = (): boolean =>
      selfAndParents(item.to).some((up) => up !== item.to && there.entries.get(up)?.kind === 'link');
    const isAsLeft = copy && (journal.isAsLeft(copy) || rules.wasLeft?.(copy));
    if (isAsLeft && copy.modifiedSeconds <= item.modifiedSeconds) item.inTheWay = 'replace';
    if (copy?.kind !== item.kind || copy.bytes !== item.bytes || isBehindLink()) wanted.push(item);
    else if (!journal.vouchesFor(item, copy)) doubtful.set(item, copy);
  }
  const bytes = bytesOf([...doubtful.values()]);
  if (bytes > TOLD_BYTES) rules.onNote?.(`Comparing ${formatBytes(bytes)} that ${target.name} may have already.`);
  const [ours, theirs] = await Promise.all([
    readContents(source, [...doubtful.keys()]),
    readContents(target, [...doubtful.values()]),
  ]);
  const confirmed = new Map<Item, Entry>();
  for (const [at, [item, copy]] of [...doubtful].entries()) {
    if (ours[at] !== undefined && ours[at] === theirs[at]) confirmed.set(item, copy);
    else wanted.push(item);
  }
  return { wanted, confirmed };
}

/** What a mirror has to lose: all that was not asked for, or is a folder on one side only. */
export function surplusOf({ folders, items, there }: Survey): string[] {
  const kinds = new Map([...items, ...folders].map(({ to, kind }) => [to, kind]));
  const surplus = new Set(
    [...there.entries.values()].flatMap(({ path, kind }) => (kinds.get(path) === kind ? [] : path)),
  );
  return [...surplus].filter((path) => !selfAndParents(path).some((up) => up !== path && surplus.has(up)));
}
