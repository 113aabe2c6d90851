import { posix } from 'node:path';
import { howToSend, type LeftBehind, whyLeft } from '../../model/left-behind.ts';
import type { JobRecord } from '../../model/record.ts';

const SAYS_MISSING =
  /no such file|not ?found|(?:cannot|can't|could not|couldn't|unable to|failed to) (?:open|find|access|stat|load|read|locate|create)|(?:does not|doesn't|n't) exist|nonexistent|ENOENT|missing|No module named/i;
const MOST_TOLD = 3;

/** Links the files that a failed job's log calls missing to what its snapshot left behind. */
export function missingFiles(record: JobRecord, log: string[]): { facts: string[]; advice: string[] } {
  const complaints = log.filter((line) => SAYS_MISSING.test(line));
  const modules = complaints.flatMap((line) => /No module named '?([\w.]+)/.exec(line)?.[1] ?? []);
  const missed = (record.snapshot?.leftBehind ?? [])
    .filter((left) => {
      const mention = mentionOf(left, record.spec.subfolder);
      return complaints.some((line) => mention.test(line)) || modules.some((name) => isModule(left, name));
    })
    .slice(0, MOST_TOLD);
  return {
    facts: missed.map((left) => `The log tells of a missing file, and ${left.path} was not sent: ${whyLeft(left)}.`),
    advice: missed.map(howToSend),
  };
}

/** A path as a program would print it: from the command's folder or the project's, or whole. */
function mentionOf({ path }: LeftBehind, subfolder: string): RegExp {
  const name = path.replace(/\/\*?$/, '');
  const spellings = [name, posix.relative(`/${subfolder}`, `/${name}`)].filter(Boolean);
  const literal = spellings.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
  // A folder's name may be an everyday word, so it counts only where it is set off as a path.
  const end = name === path ? `(?![\\w/-]|\\.\\w)` : `(?=[/'"\`’:]|$)`;
  return new RegExp(`(?:^|[\\s'"\`‘(=:]|/work/(?:\\S*/\\.\\./)?)(?:\\.{1,2}/)*(?:${literal})${end}`);
}

/** Python names a module from some folder of its path, and without its ending. */
function isModule({ path }: LeftBehind, name: string): boolean {
  return `/${path.replace(/\/\*?$|\.py$|(?:\.[\w-]+)?\.so$/, '')}`.endsWith(`/${name.replaceAll('.', '/')}`);
}
