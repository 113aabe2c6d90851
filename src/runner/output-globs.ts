import { addingGlobs } from '../text/globs.ts';
import { quote } from '../text/shell-words.ts';

/**
 * Shell words for the places where files that match these globs can lie. The job lists only those, so a pattern
 * like `logs/*.txt` does not walk a whole working folder. The client then matches the patterns exactly.
 * `folder` is a shell word that ends in a slash.
 */
export function searchStarts(globs: string[], folder = ''): string {
  return [...new Set(addingGlobs(globs).map((glob) => folder + searchStart(glob)))].join(' ');
}

function searchStart(glob: string): string {
  const segments = glob.split('/').filter(Boolean);
  const unlikeShell = segments.findIndex((segment) => /\*\*|[[\]{}()\\]/.test(segment));
  const words = segments.slice(0, unlikeShell < 0 ? undefined : unlikeShell).map(segmentWord);
  return ['.', ...words].join('/');
}

function segmentWord(segment: string): string {
  return segment.replace(/[^*?]+/g, (literal) => quote(literal));
}
