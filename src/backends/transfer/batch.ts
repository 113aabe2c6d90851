import { randomBytes } from 'node:crypto';
import { END_OF_ARCHIVE, tarHeader, tarPadding, tarTime } from '../../snapshot/tar.ts';
import { bytesFromText } from '../../text/bytes.ts';
import { quote } from '../../text/shell-words.ts';
import { ask, compact } from '../../transport/shell.ts';
import { digestsIn, entriesIn, isSameVersion, linksIn } from './entries.ts';
import { pipe } from './pipe.ts';
import { bytesOf, callAt, type End, pathWords, readContents } from './reading.ts';
import send from './send.sh?raw';
import { callInStage, type Item, type Stage, stageFor, type Target, timeWords } from './target.ts';

/** A `damaged` file has another digest at the target, and a `changed` one is no longer as listed at the source. */
export type Verdict = 'verified' | 'damaged' | 'changed' | 'missing' | 'unreadable';

export interface Staged {
  stage: Stage;
  verdicts: Map<Item, Verdict>;
}

const ZEROS = Buffer.alloc(64 * 1024);

/**
 * Sends many small files in one call to each end. The archive is made here, so the source chooses nothing in it but
 * content. The files come in groups of `together`: one whose size has changed shifts the rest of its group, which
 * then count as damaged.
 */
export async function stageBatch(
  source: End,
  target: Target,
  items: Item[],
  together: number,
  onBytes: (bytes: number) => void,
): Promise<Staged> {
  const stage = newStage(items);
  const paths = items.map(({ path }) => path);
  const staged = items.map((item) => stage.paths.get(item) as string);
  const headerOf = ({ mode, modifiedSeconds, nanoseconds, bytes }: Item, at: number): Buffer =>
    Buffer.concat([
      tarTime(modifiedSeconds, nanoseconds),
      tarHeader({ path: staged[at] as string, mode, mtimeSeconds: modifiedSeconds, size: bytes }),
    ]);
  const inputBytes = items.reduce(
    (sum, item, at) => sum + headerOf(item, at).length + item.bytes + tarPadding(item.bytes).length,
    END_OF_ARCHIVE.length,
  );
  // Each file is given the time of a large one, as opening it can take that long on a shared disk.
  const weight = bytesOf(items) + items.length * 1024 ** 2;
  const [sent, received] = await pipe({
    source,
    target,
    send: callAt(source, `${compact(send)}enter_base\nsend_batch ${together} ${pathWords(paths)}`, weight),
    receive: { ...callInStage(target, stage, `receive_batch\nsend_digests ${pathWords(staged)}`, weight), inputBytes },
    async *frame(content) {
      for (const [at, item] of items.entries()) {
        if (at && at % together === 0) await content.skipToNext();
        yield headerOf(item, at);
        let left = item.bytes;
        for await (const data of content.take(item.bytes)) {
          yield data;
          left -= data.length;
          onBytes(data.length);
        }
        for (left += tarPadding(item.bytes).length; left > 0; left -= ZEROS.length) yield ZEROS.subarray(0, left);
      }
      yield END_OF_ARCHIVE;
    },
  });
  const [now, wanted, found] = [entriesIn(sent), digestsIn(sent, paths), digestsIn(received, staged)];
  const verdictOn = (item: Item, at: number): Verdict => {
    const entry = now.get(item.path);
    if (!entry) return 'missing';
    if (!isSameVersion(entry, item)) return 'changed';
    return !wanted[at] ? 'unreadable' : wanted[at] === found[at] ? 'verified' : 'damaged';
  };
  return { stage, verdicts: new Map(items.map((item, at) => [item, verdictOn(item, at)])) };
}

export async function stageLinks(source: End, target: Target, items: Item[]): Promise<Staged> {
  const stage = newStage(items);
  const texts = await readContents(source, items);
  const staged = items.map((item) => stage.paths.get(item) as string);
  const isAsListed = items.map(
    ({ bytes }, at) => bytesFromText(texts[at] ?? '').length === bytes && !texts[at]?.includes('\0'),
  );
  const making = items.map((item, at) => {
    const path = pathWords([staged[at] as string]);
    return isAsListed[at] ? `make_link ${quote(texts[at] ?? '')} ${path} ${timeWords(item)}\n` : '';
  });
  const found = linksIn(
    await ask(target.shell, callInStage(target, stage, `${making.join('')}send_links ${pathWords(staged)}`)),
  );
  const verdictOn = (at: number): Verdict =>
    !isAsListed[at] ? 'changed' : found[at] === texts[at] ? 'verified' : 'damaged';
  return { stage, verdicts: new Map(items.map((item, at) => [item, verdictOn(at)])) };
}

function newStage(items: Item[]): Stage {
  return stageFor(`batch-${randomBytes(6).toString('hex')}`, items);
}
