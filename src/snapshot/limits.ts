import { type SortieError, usageError } from '../errors.ts';
import type { Limits } from '../model/spec.ts';
import { countOf, formatBytes } from '../text/format.ts';
import { groupBy } from '../text/groups.ts';
import { type FileState, totalSize } from './file-state.ts';
import { showPath } from './paths.ts';

const SHARES_SHOWN = 5;

/** A part of the upload: one file, or a folder, whose path then ends in a slash. */
export interface Share {
  path: string;
  files: FileState[];
}

type Measure = (files: FileState[]) => number;

export function tooLarge(files: FileState[], limits: Limits, { sawAll }: { sawAll: boolean }): SortieError {
  const bytes = totalSize(files);
  const tooHeavy = bytes > limits.uploadBytes;
  const amount = `${sawAll ? '' : 'at least '}${formatBytes(bytes)} in ${countOf(files.length, 'file')}`;
  const limit = tooHeavy ? formatBytes(limits.uploadBytes) : countOf(limits.uploadFiles, 'file');
  const lines = largestShares(files, tooHeavy ? totalSize : (some) => some.length).map(describe);
  return usageError(
    [
      `The upload is ${amount}, over the limit of ${limit}. The largest parts${sawAll ? '' : ' so far'}:`,
      ...lines,
    ].join('\n'),
    'List what the job does not need in .sortieignore, reach data that is already on the cluster through `links`, ' +
      `or raise ${tooHeavy ? 'max_upload' : 'max_upload_files'}.`,
  );
}

export function largestShares(files: FileState[], measure: Measure = totalSize): Share[] {
  return sharesOf('', files, measure)
    .slice(0, SHARES_SHOWN)
    .map((share) => narrow(share, measure));
}

function sharesOf(folder: string, files: FileState[], measure: Measure): Share[] {
  const groups = groupBy(files, ({ path }) => path.slice(0, path.indexOf('/', folder.length) + 1) || path);
  return Array.from(groups, ([path, files]) => ({ path, files, amount: measure(files) })).sort(
    (a, b) => b.amount - a.amount,
  );
}

/** Names `src/data/` and not `src/`, when that is where nearly all of it lies. */
function narrow(share: Share, measure: Measure): Share {
  if (!share.path.endsWith('/')) return share;
  const [largest] = sharesOf(share.path, share.files, measure);
  const holdsNearlyAll = largest?.path.endsWith('/') && measure(largest.files) > 0.9 * measure(share.files);
  return largest && holdsNearlyAll ? narrow(largest, measure) : share;
}

function describe({ path, files }: Share): string {
  const count = path.endsWith('/') ? ` (${countOf(files.length, 'file')})` : '';
  return `${formatBytes(totalSize(files)).padStart(10)}  ${showPath(path)}${count}`;
}
