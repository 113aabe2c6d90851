import { usageError } from '../../errors.ts';
import { type Handoff, neverInherited, WORK } from '../../model/handoff.ts';
import type { Submission } from '../../model/run.ts';
import { globMatcher } from '../../text/globs.ts';
import type { Found, Wanted } from './find.ts';

/** Which files a handoff takes. The runner's `choose_inherited` goes by the same globs. */
export function wantedBy({ spec }: Pick<Submission, 'spec'>, { into, globs = [] }: Handoff): Wanted {
  return into === WORK ? globMatcher([...globs, ...neverInherited(spec).map((glob) => `!${glob}`)]) : undefined;
}

/** The folders whose jobs wrote files of which none matches the handoff's globs, each with some of those. */
export function unmatchedIn(job: Pick<Submission, 'spec'>, handoff: Handoff, found: Found): Map<string, string[]> {
  const [wanted, counts] = [wantedBy(job, handoff), wantedBy(job, { ...handoff, globs: [] })];
  // A next attempt that finds no checkpoint starts as it would have where it was.
  if (!wanted || !counts || handoff.continues) return new Map();
  const written = writtenIn(found);
  const matched = new Set(written.flatMap(([name, path]) => (wanted(path) ? name : [])));
  const unmatched = new Map<string, string[]>();
  for (const [name, path] of written)
    if (!matched.has(name) && counts(path)) unmatched.set(name, [...(unmatched.get(name) ?? []), path].slice(0, 5));
  return unmatched;
}

/** Each file that was found, after the name of its job's folder. */
export function writtenIn(found: Found): [name: string, path: string][] {
  return 'copies' in found
    ? found.copies.map(({ folder, path }) => [folder, path])
    : found.layers.flatMap(({ folders }) =>
        [...folders].flatMap(([name, { files }]) => files.map(({ path }): [string, string] => [name, path])),
      );
}

export function nothingMatches({ id, globs = [] }: Handoff, some: string[]): Error {
  return usageError(
    `No file that ${id} wrote matches ${globs.join(' ')}, so this job would start afresh.`,
    `Check --checkpoint. Some that it wrote: ${some.join(', ')}`,
  );
}
