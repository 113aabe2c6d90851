import { usageError } from '../errors.ts';
import type { Input } from '../text/input.ts';
import { label } from '../text/readers.ts';

export const ALL = 'all';
/** Each entrant costs a submission and a watch. */
const MOST_PLACES = 32;

/** One word of `on`: `CLUSTER[/[QUEUE][@ACCOUNT]]`. */
export interface Place {
  name: string;
  cluster: string;
  queue?: string;
  account?: string;
}

export function placeNames(input: Input): string[] {
  const words = input.items().flatMap((item) => label(item).split(','));
  const names = [...new Set(words.map((word) => word.trim()).filter(Boolean))];
  if (!names.length) throw input.refuse('This names no cluster.', 'Write it like alpha, or alpha,beta.');
  if (names.length > 1 && names.includes(ALL))
    throw input.refuse('"all" stands alone.', 'Write all, or name each cluster.');
  if (names.length > MOST_PLACES) throw input.refuse(`A race has at most ${MOST_PLACES} entrants.`, 'Name fewer.');
  for (const name of names) input.blame(() => parsePlace(name));
  return names;
}

export function parsePlace(name: string): Place {
  const [, cluster, queue, account] = /^([^/]+)(?:\/(?=.)([^/@]+)?(?:@([^/]+))?)?$/.exec(name) ?? [];
  if (cluster) return { name, cluster, queue, account };
  throw usageError(
    `${JSON.stringify(name)} is not a cluster, or a part of one.`,
    'Write CLUSTER, CLUSTER/QUEUE, CLUSTER/@ACCOUNT or CLUSTER/QUEUE@ACCOUNT.',
  );
}
