import { join } from 'node:path';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import type { Place } from '../../backends/place.ts';
import { hasTimeOf } from '../../backends/transfer/entries.ts';
import { bytesOf, type End } from '../../backends/transfer/reading.ts';
import { stageNameOf } from '../../backends/transfer/single.ts';
import { finish, type Item, prepare, type Target, waitingFolder } from '../../backends/transfer/target.ts';
import { SortieError } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import { holding, tryLock, withLock } from '../../system/lock.ts';
import { selfAndParents } from '../../text/paths.ts';
import type { Context } from '../context.ts';
import { type Comparison, compare, surplusOf } from './compare.ts';
import { Delivery, SMALL_BYTES } from './delivery.ts';
import { dropOldJournals, Journal } from './journal.ts';
import type { Outcome, Rules, TransferOptions, Transferred } from './rules.ts';
import { notCopied, type Survey, survey } from './survey.ts';

export type { TransferOptions, Transferred } from './rules.ts';

const MOST_PROBLEMS_TOLD = 5;

/**
 * Gives the folder `target` the files of `source`, with their modes and times, and links as links. It streams through
 * this process, resumes, skips what is there and reports progress. It throws unless every file is there and verified.
 */
export async function transfer(
  context: Context,
  source: Place,
  target: Place,
  options: TransferOptions = {},
): Promise<Transferred> {
  const { files, bytes, unchanged, problems } = await transferWhatCan(context, source, target, options);
  if (!problems.length) return { files, bytes, unchanged };
  const more = problems.length > MOST_PROBLEMS_TOLD ? [`And ${problems.length - MOST_PROBLEMS_TOLD} more.`] : [];
  const heading = `Not all of ${source.name}:${source.path} reached ${target.name}.`;
  throw new SortieError(
    'cluster',
    [heading, ...problems.slice(0, MOST_PROBLEMS_TOLD), ...more].join('\n'),
    'Mend that, and try again. What has arrived stays.',
  );
}

/** As `transfer`, but what concerns single files is told in `problems`. */
export function transferWhatCan(context: Context, source: Place, target: Place, rules: Rules): Promise<Outcome> {
  const work = (): Promise<Outcome> => run(context, source, target, rules);
  if (rules.dryRun) return work();
  const path = join(context.places.home, 'locks', `transfer-${shortHash(target.name, target.path)}`);
  const lock = tryLock(path);
  if (lock) return holding(lock, work);
  context.note(`Waiting for another transfer to ${target.path} on ${target.name}.`);
  return withLock(path, work, context.signal);
}

async function run(context: Context, from: Place, to: Place, rules: Rules): Promise<Outcome> {
  const stopper = new AbortController();
  const { signal, watcher } = context.alsoStoppedBy(stopper.signal);
  const followsLinks = Boolean(rules.followsLinks);
  const source: End = { ...from, followsLinks, signal };
  const waiting = waitingFolder(shortHash(from.name, from.path, rules.renamesTo ?? ''));
  const target: Target = { ...to, followsLinks, signal, waiting };
  const journals = join(context.places.home, rules.keepsEdits ? 'copied' : 'transferred');
  if (!rules.keepsEdits) dropOldJournals(journals);
  const journal = new Journal(journals, from, to);
  try {
    const found = await survey(source, target, rules);
    const { items, folders, there, problems } = found;
    const comparison = await compare(source, target, found, journal, { ...rules, onNote: watcher.onNote });
    const { wanted, confirmed } = comparison;
    const unchanged = items.length - wanted.length;
    if (rules.dryRun) return { ...account(wanted), unchanged, setAside: [], problems };

    // What the source could not list may well be wanted.
    const remove = rules.mirrors && !problems.length ? surplusOf(found) : [];
    const missing = folders.filter(({ to }) => there.entries.get(to)?.kind !== 'folder');
    const resumable = wanted.filter(({ bytes }) => bytes > SMALL_BYTES).map(stageNameOf);
    const hasWork = !there.exists || wanted.length + remove.length + missing.length > 0;
    const prepared = hasWork
      ? await prepare(target, { mode: found.mode, remove, folders: missing, resumable })
      : undefined;
    const delivery = new Delivery({
      source,
      target,
      there,
      isHere: Boolean(prepared?.isHere),
      journal,
      rules,
      present: prepared?.present ?? new Map(),
      onProgress: (bytes, total) => watcher.onProgress?.({ step: rules.step ?? 'transfer', bytes, total }),
      stop: () => stopper.abort(),
    });
    if (wanted.length) await delivery.run(wanted);

    const adjust = adjustments(found, comparison, remove, rules);
    const tidy = rules.mirrors ? PARTIAL_FOLDER : waiting;
    const adjusted =
      hasWork || adjust.length || confirmed.size || rules.mirrors ? await finish(target, { adjust, tidy }) : undefined;
    for (const [item, copy] of confirmed) journal.note(item, adjusted?.get(item.to) ?? copy);
    await journal.save();
    const unmade = (prepared?.unmade ?? []).filter(
      (folder) => !wanted.some(({ to }) => to.startsWith(`${folder.to}/`)),
    );
    const blocked = unmade.map(({ path }) => notCopied(path, 'the target has a link or a file in its way'));
    return {
      ...account(delivery.arrived),
      unchanged,
      setAside: delivery.setAside,
      problems: [...problems, ...delivery.problems, ...blocked],
    };
  } finally {
    stopper.abort();
  }
}

/** What has the right content but not the right time or mode. Writing in a folder changes its time. */
function adjustments(
  { folders, there }: Survey,
  { wanted, confirmed }: Comparison,
  removed: string[],
  { keepsEdits }: Rules,
): { item: Item; withMode: boolean }[] {
  const touched = new Set([...wanted.map(({ to }) => to), ...removed].flatMap(selfAndParents));
  for (const { to } of folders) if (!there.entries.has(to)) for (const up of selfAndParents(to)) touched.add(up);
  const files = [...confirmed.keys()].filter(({ kind }) => kind === 'file');
  return [...files, ...folders].flatMap((item) => {
    const copy = there.entries.get(item.to);
    const isWritten = !copy || touched.has(item.to);
    // What the user's own target has already stays as it is, and above all as closed as it is.
    if (keepsEdits) return isWritten ? { item, withMode: false } : [];
    const withMode = copy?.kind === item.kind && copy.mode !== item.mode;
    return withMode || isWritten || !hasTimeOf(copy, item) ? { item, withMode } : [];
  });
}

function account(items: Item[]): Pick<Transferred, 'files' | 'bytes'> {
  return { files: items.map(({ to }) => to).sort(), bytes: bytesOf(items) };
}
