/** A set of whole numbers, as `0-3,7`. The work goes by the number of ranges, however long they are. */
type Ranges = string | undefined;

export function union(first: Ranges, second: Ranges): string {
  return combined(first, second, (isInFirst, isInSecond) => isInFirst || isInSecond);
}

export function difference(first: Ranges, second: Ranges): string {
  return combined(first, second, (isInFirst, isInSecond) => isInFirst && !isInSecond);
}

export function intersection(first: Ranges, second: Ranges): string {
  return combined(first, second, (isInFirst, isInSecond) => isInFirst && isInSecond);
}

export function sizeOf(set: Ranges): number {
  return boundsOf(set).reduce((size, [start, end]) => size + end - start, 0);
}

function combined(first: Ranges, second: Ranges, keeps: (isInFirst: boolean, isInSecond: boolean) => boolean): string {
  const edgesOf = (set: Ranges, isFirst: boolean) =>
    boundsOf(set).flatMap(([start, end]) => [
      { at: start, isFirst, step: 1 },
      { at: end, isFirst, step: -1 },
    ]);
  const edges = [...edgesOf(first, true), ...edgesOf(second, false)].sort((a, b) => a.at - b.at);
  const depth = { first: 0, second: 0 };
  const ranges: string[] = [];
  let start: number | undefined;
  for (const [index, { at, isFirst, step }] of edges.entries()) {
    depth[isFirst ? 'first' : 'second'] += step;
    if (edges[index + 1]?.at === at) continue;
    const isKept = keeps(depth.first > 0, depth.second > 0);
    if (!isKept && start !== undefined) ranges.push(start === at - 1 ? `${start}` : `${start}-${at - 1}`);
    start = isKept ? (start ?? at) : undefined;
  }
  return ranges.join(',');
}

/** Each range's first number, and the one after its last. */
function boundsOf(set: Ranges): [start: number, end: number][] {
  return Array.from((set ?? '').matchAll(/(\d+)(?:-(\d+))?/g), ([, first, last = first]) => [
    Number(first),
    Number(last) + 1,
  ]);
}
