import type { Verdict } from '../../backends/transfer/batch.ts';
import { isSameVersion } from '../../backends/transfer/entries.ts';
import type { StagedFile } from '../../backends/transfer/single.ts';
import type { Item } from '../../backends/transfer/target.ts';

const BINARY_LOG = /\.tfevents\.|\.wandb$/;

/**
 * Whether a file that was sent alone may take its name. One that is in use may be half of one version, but any start of
 * a log is whole. `copyBytes` is the size of the target's present file of that name.
 */
export function verdictOn(item: Item, sent: StagedFile, mayGrow: boolean, copyBytes: number): Verdict {
  const { trouble, now, matches, isOpen, extendsCopy, start } = sent;
  if (trouble || !now) return trouble ?? 'missing';
  const isAsListed = isSameVersion(now, item);
  if (isAsListed && !isOpen) return matches ? 'verified' : 'damaged';
  const isText = !start.includes('\0') && /[\n\r]/.test(start);
  const isLog = copyBytes ? extendsCopy : isText || BINARY_LOG.test(item.path);
  return matches && isLog && (isAsListed || (mayGrow && now.bytes > item.bytes)) ? 'verified' : 'changed';
}
