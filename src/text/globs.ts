import picomatch from 'picomatch/posix.js';
import { selfAndParents } from './paths.ts';

/** A glob names the files that match it, and all that is in the folders that do. `!` takes away. No globs name all. */
export function globMatcher(globs: string[]): (path: string) => boolean {
  const compile = (patterns: string[]): ((path: string) => boolean) => {
    const trimmed = patterns
      .map((glob) => glob.replace(/^(\.\/)+|\/+$/g, ''))
      .map((glob) => (/^\.?$/.test(glob) ? '**' : glob))
      // picomatch would take these for parts of a regular expression. In file names they are only themselves.
      .map((glob) => glob.replace(/\\.|[()|]/gs, (sign) => (sign.length > 1 ? sign : `\\${sign}`)));
    const matches = picomatch(trimmed, { dot: true, flags: 's' });
    return (path) => selfAndParents(path).some((part) => matches(part));
  };
  const adding = addingGlobs(globs);
  const added = adding.length ? compile(adding) : () => true;
  const taken = compile(globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)));
  return (path) => added(path) && !taken(path);
}

/** The globs that name files. The others start with `!`, and take files away. */
export function addingGlobs(globs: string[]): string[] {
  return globs.filter((glob) => !glob.startsWith('!'));
}
